"""Tensors whose memory changes: the Identity of a reference variable, and what an in-place op is given.

In a graph, a node sees such a tensor as it is when the node runs. Passes take a value to be the same for all
its users. So ops that leave a graph are made to say which state each one sees.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tfcall_opt.dialects.tf.ops import tf
from tfcall_opt.dialects.tf.state.effects import own_effects
from tfcall_opt.dialects.tf.traits import IDENTITIES, RESHAPING
from tfcall_opt.dialects.tf.types import is_reference
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import is_numeric
from tfcall_opt.ir.types import element_of

# Each changes its first operand's memory, and gives that as its result.
IN_PLACE = frozenset({"tf.InplaceAdd", "tf.InplaceSub", "tf.InplaceUpdate"})
# The results of these share the memory of their operands.
SHARING = frozenset({*IDENTITIES, *RESHAPING, "tf.EnsureShape"} - {"tf.Snapshot"})
_ALIASING = IN_PLACE | {"tf.Identity"}
_COPIES = ("tf.Snapshot", "tf.DeepCopy")
# No rewrite leaves an operand in the place of one of these, so they need no copy of what may be large.
_NEVER_IDLE = ("tf.Gather", "tf.MatMul", "tf.BatchMatMul", "tf.Conv", "tf.Depthwise", "tf.Shape", "tf.Size")


def _is_reference(value: Value) -> bool:
    return is_reference(element_of(value.type))


def reads_without_copy(op: Operation) -> bool:
    return op.name == "tf.Identity" and bool(op.operands) and _is_reference(op.operands[0])


def copying_op(value: Value) -> str:
    """Snapshot copies only if something else holds the memory, but takes only numbers."""
    return "Snapshot" if is_numeric(element_of(value.type)) else "DeepCopy"


def changes_shared_memory(op: Operation) -> bool:
    """Whether this is an in-place op whose operand another op, or a later run, may see."""
    if op.name not in IN_PLACE:
        return False
    maker = op.operands[0].op
    is_fresh = maker is not None and maker.name in (*_COPIES, *IN_PLACE, "tf.Empty")
    return not is_fresh or len(op.operands[0].uses) > 1


def _variable(reference: Value) -> object:
    """Equal for all references to one variable. An op that is given a reference hands on the same."""
    while (op := reference.op) is not None:
        if op.regions and op.name == "tf_executor.island":
            reference = op.body.terminator.operands[reference.index]
        elif op.operands and _is_reference(op.operands[0]):
            reference = op.operands[0]
        else:
            return op.attribute("shared_name", "") or reference
    return reference


def _written_variables(ops: Iterable[Operation]) -> set[object]:
    return {
        _variable(value)
        for op in ops
        for index, value in enumerate(op.operands)
        if _is_reference(value) and op.info.dialect == "tf" and own_effects(op).may_write_operand(index)
    }


def holds_changing_memory(graph: Operation) -> bool:
    """Whether one of its nodes may change a tensor that another gives."""
    ops = graph.walk()
    if any(op.name in IN_PLACE for op in ops):
        return True
    read = {_variable(op.operands[0]) for op in ops if reads_without_copy(op)}
    return bool(read) and not read.isdisjoint(_written_variables(ops))


def separate_states(ops: Sequence[Operation]) -> None:
    """For ops that were nodes, in their order, and last the op that takes its results."""
    suspects = [op for op in ops if op.info.name in _ALIASING]
    reads = [*filter(reads_without_copy, suspects)]
    in_place = [op for op in suspects if op.name in IN_PLACE]
    if not reads and not in_place:
        return
    positions = {op: position for position, op in enumerate(ops)}
    for op in reversed(in_place):
        for user, index in [*op.operands[0].uses] if op.operands[0].type is op.result.type else ():
            if positions.get(user, -1) > positions[op]:
                user.set_operand(index, op.result)
    written = _written_variables(ops) if reads else set()
    for read in reads:
        if _variable(read.operands[0]) in written:
            _read_for_each_user(read, positions)


def _read_for_each_user(read: Operation, among: dict[Operation, int]) -> None:
    """A user that a rewrite may bypass gets a copy: `v + 0` is how TensorFlow 1 keeps a variable's value."""
    aliases = [read]
    for alias in aliases:
        for user, index in [use for use in alias.result.uses if use[0] in among]:
            if user.name == "tf.Identity":
                aliases.append(user)
                continue
            shares = user.info.is_terminator or user.name in SHARING or user.name.startswith(_NEVER_IDLE)
            name = "Identity" if shares else copying_op(alias.result)
            build = Builder.before(user if user.block is read.block else user.parent or user).at(
                read.location
            )
            user.set_operand(index, build.create(tf.op(name), read.operands, alias.result_types).result)
