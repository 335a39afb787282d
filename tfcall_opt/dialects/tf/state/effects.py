"""The effects of tf ops: what the dialect declares, completed from the OpDefs and the operands' types."""

from __future__ import annotations

from functools import cache

from tfcall_opt.analysis.effects import (
    ALLOCATES,
    ELSEWHERE,
    HAS_LOCAL_STATE,
    NONE,
    OWN_EFFECTS,
    UNKNOWN_EFFECTS,
    Effects,
)
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.types import is_reference, is_resource
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import Type, element_of
from tfcall_opt.ops.opdefs import OpDef

# An OpDef tells no read from a write. These only look at what their operands stand for.
_READERS = {
    *("tf.IsVariableInitialized", "tf.RefIdentity", "tf.DisableCopyOnRead"),
    *("tf._ReadVariablesOp", "tf.ReadVariableXlaSplitND"),
}
# Each of these stands for a thing of its own, whatever its attributes: a variable, table, feed or buffer.
_SOURCES = {
    *("tf.Variable", "tf.VariableV2", "tf.TemporaryVariable", "tf._VarHandlesOp"),
    *("tf.MutableHashTable", "tf.MutableHashTableOfTensors", "tf.MutableDenseHashTable"),
    *("tf.Placeholder", "tf.PlaceholderV2", "tf.PlaceholderWithDefault"),
    *("tf.Empty", "tf.DeepCopy"),
}
# Each run of these makes a container that ends with the step, by the prefix of the ops that work on it.
_STEP_CONTAINERS = {"tf.TensorArrayV3": "tf.TensorArray", "tf.StackV2": "tf.Stack"}
# Parts of the names of the ops that run Python code, or a dataset.
_RUNNERS = ("PyFunc", "Iterator", "DatasetTo", "FromDataset", "SaveDataset", "ReduceDataset")


def own_effects(op: Operation) -> Effects:
    info = op.info
    if info.name in _SOURCES or info.effects == "allocate":
        return ALLOCATES
    if info.effects == "none" or "OnlyInnerEffects" in info.traits:
        return _reading_references(op)
    if info.effects == "read" or info.name in _READERS:
        return Effects(reads=_handles(op) or frozenset([ELSEWHERE]))
    definition = definition_of(info)
    if definition is None:
        return UNKNOWN_EFFECTS
    if definition.is_stateful or any(argument.is_ref for argument in definition.inputs):
        return UNKNOWN_EFFECTS if _runs_unseen_code(op) else _changing_state(op, definition)
    # The dialect knows better than the OpDef, and an op without outputs can only be there for an effect.
    return UNKNOWN_EFFECTS if info.registered or not definition.outputs else _reading_references(op)


def _changing_state(op: Operation, definition: OpDef) -> Effects:
    """It writes through its resources and declared references. Other references are only read."""
    inputs, references = definition.inputs, _reading_references(op).reads
    if len(inputs) == len(op.operands) and not any(argument.is_list for argument in inputs):
        declared = {index for index, argument in enumerate(inputs) if argument.is_ref}
    else:
        declared = {*references} if any(argument.is_ref for argument in inputs) else set()
    written = (_handles(op) - references) | declared
    return Effects(references - written, written or frozenset([ELSEWHERE]))


@cache
def _is_reference(type: Type) -> bool:
    return is_reference(element_of(type))


def _reading_references(op: Operation) -> Effects:
    """Any op that is given a reference variable reads it as it runs."""
    for operand in op.operands:
        if _is_reference(operand.type):
            return Effects(reads=frozenset([i for i, v in enumerate(op.operands) if _is_reference(v.type)]))
    return NONE


def _handles(op: Operation) -> frozenset[int]:
    types = enumerate(op.operand_types)
    return frozenset([index for index, type in types if is_resource(type) or _is_reference(type)])


def _runs_unseen_code(op: Operation) -> bool:
    """Python code, or a dataset's functions, which hold the variables that they captured."""
    return any(word in op.name for word in _RUNNERS)


def _has_local_state(op: Operation) -> bool:
    maker = op.operands[0].op if op.operands else None
    prefix = _STEP_CONTAINERS.get(maker.name) if maker else None
    return op.name in _STEP_CONTAINERS or (prefix is not None and op.name.startswith(prefix))


tf.provide(OWN_EFFECTS, own_effects)
tf.provide(HAS_LOCAL_STATE, _has_local_state)
