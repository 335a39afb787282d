"""Which effects of a sequence need control edges in a graph, and which outlast a run."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.analysis.effects import (
    ELSEWHERE,
    NONE,
    OWN_EFFECTS,
    READS_ELSEWHERE,
    WRITES_ELSEWHERE,
    Effects,
    effects_of,
)
from tfcall_opt.dialects.tf.executor.ops import GRAPH, ISLAND
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.state.aliases import SHARING, reads_without_copy
from tfcall_opt.dialects.tf.traits import IDENTITIES, before_identities
from tfcall_opt.dialects.tf.types import is_reference, is_resource
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.types import element_of

# These can only fail or print.
_CHECKS = ("tf.Assert", "tf.CheckNumerics", "tf.CheckNumericsV2", "tf.EnsureShape", "tf.Print", "tf.PrintV2")
_ARRAY = "tf.TensorArray"
_ARRAY_MAKERS = (_ARRAY, f"{_ARRAY}V2", f"{_ARRAY}V3")
_ARRAY_READS = tuple([_ARRAY + name for name in ("Read", "Gather", "Pack", "Concat", "Size")])
_ARRAY_WRITES = tuple([_ARRAY + name for name in ("Write", "Scatter", "Unpack", "Split")])


def ordered_effects(op: Operation, context: Context) -> Effects:
    """`effects_of`, less what needs no control edge.

    That is v1 control flow, a node's own random generator, and a TensorArray, if its `flow` keeps its order.
    """
    if op.info is GRAPH or op.info is ISLAND:
        inner = [ordered_effects(member, context) for member in op.body]
        if any(effects.may_write for effects in inner):
            return WRITES_ELSEWHERE
        return READS_ELSEWHERE if any(effects.may_read for effects in inner) else NONE
    if op.info.dialect == "tf_executor":
        return READS_ELSEWHERE if any(is_reference(element_of(type)) for type in op.operand_types) else NONE
    if op.name.startswith(_ARRAY):
        return NONE
    effects = effects_of(op, context)
    if effects.writes == {ELSEWHERE} and op.results and not op.attrs.symbols and _has_generator(op):
        return Effects(effects.reads) if effects.reads else NONE
    return effects


def _has_generator(op: Operation) -> bool:
    definition = definition_of(op.info)
    return definition is not None and "seed2" in definition.attrs


def ordered_effects_in(block: Block, context: Context) -> dict[Operation, Effects]:
    """Of each op but the terminator, in order, with what only the ops around it can tell."""
    ops = block.ops()[:-1]
    found = {op: ordered_effects(op, context) for op in ops}
    on_arrays = [op for op in ops if _works_on_array(op)]
    if not _flows_keep_order(on_arrays):
        found.update(dict.fromkeys(on_arrays, WRITES_ELSEWHERE))
    # An Identity of a reference variable shares its memory, so the ops that use one read the variable.
    aliases = [op.result for op, effects in found.items() if effects.reads and reads_without_copy(op)]
    for alias in aliases:
        for user in alias.users():
            if user in found and not found[user].may_read:
                found[user] = READS_ELSEWHERE
                aliases += user.results if user.name in SHARING else ()
    return found


def _works_on_array(op: Operation) -> bool:
    if op.info is GRAPH:
        return any(map(_works_on_array, op.regions[0].walk()))
    return op.name.startswith(_ARRAY) and op.name not in _ARRAY_MAKERS


def _flows_keep_order(ops: Sequence[Operation]) -> bool:
    """Whether each array is made here, and is written and then read along one chain of `flow` values."""
    # By handle: the last op that wrote, or None once one has read after it.
    open_writers: dict[Value, Operation | None] = {}
    writers: dict[Value, Operation | None] = {}
    for op in ops:
        if op.info is GRAPH:
            inputs = [*map(before_identities, op.regions[0].captured_values())]
            handles = [value for value in inputs if is_resource(value.type) or _is_array(value)]
            handles = [value for value in handles if value.op is None or _is_array(value)]
            writes = any(inner.name.startswith(_ARRAY_WRITES) for inner in op.walk())
            if handles and writes and len(op.body.terminator.operands) > len(op.results):
                return False
        else:
            inputs = [*map(before_identities, op.operands)]
            handles, writes = inputs[:1], op.name.startswith(_ARRAY_WRITES)
            if not writes and not op.name.startswith(_ARRAY_READS):
                return False
        for handle in handles:
            if not _is_array(handle) or not _stays_here(handle):
                return False
            last = writers.get(handle)
            if last is not None and all(value.op is not last for value in inputs):
                return False
            if writes and open_writers.get(handle, op) is None:
                return False
            open_writers[handle] = op if writes else None
            writers[handle] = op if writes else last
    return True


def _is_array(value: Value) -> bool:
    return value.op is not None and value.op.name in _ARRAY_MAKERS and value.index == 0


def _stays_here(handle: Value) -> bool:
    """Whether no other function gets it."""
    return not any(
        user.attrs.symbols or user.name == "func.return" or user.name in IDENTITIES for user in handle.users()
    )


def has_own_state(op: Operation, context: Context) -> bool:
    """Whether its node may keep something between runs, as a random generator does, or run one that does."""
    if op.attrs.symbols:
        return effects_of(op, context).may_write
    return _has_generator(op) if definition_of(op.info) else op.info.dialect == "tf"


def is_check(op: Operation) -> bool:
    return op.info.name in _CHECKS


def has_lasting_effect(op: Operation, context: Context) -> bool:
    """Whether it, or a function that it reaches, may change what a later run or another program sees."""
    pending, seen = [op], set[Operation | None]()
    for current in pending:
        if not ordered_effects(current, context).may_write:
            continue
        is_passing = (
            current.info in (GRAPH, ISLAND) or is_check(current) or current.name.startswith("tf.Stack")
        )
        if not is_passing and context.hook(OWN_EFFECTS)[current.info](current).may_write:
            return True
        for function in {context.symbols.resolve(current, symbol) for symbol in current.attrs.symbols} - seen:
            if function is None or not has_body(function):
                return True
            seen.add(function)
            pending += function.regions[0].walk()
    return False
