"""Tensor lists that leave a size open, although all that is ever written to them has one static shape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tfcall_opt.dialects.tf.shapes.facts import Facts
from tfcall_opt.dialects.tf.shapes.lattice import held_type, is_variant, refined
from tfcall_opt.dialects.tf.shapes.sizes import known
from tfcall_opt.dialects.tf.state.handles import Routes, Use
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import SymbolTables
from tfcall_opt.ir.types import Shape, TensorType, Type, shapes_compatible

_MAKERS = ("tf.TensorListReserve", "tf.EmptyTensorList")
# The operand that is written, and how many axes it has before those of an item.
_WRITES = {
    "tf.TensorListSetItem": (2, 0),
    "tf.TensorListPushBack": (1, 0),
    "tf.TensorListScatterIntoExistingList": (1, 1),
}
# The operand that states the shape of an item that was never written.
_READS = {
    "tf.TensorListGetItem": 2,
    "tf.TensorListGather": 2,
    "tf.TensorListStack": 1,
    "tf.TensorListPopBack": 1,
}
_GIVE_THE_LIST = {*_WRITES, "tf.TensorListPopBack", "tf.TensorListResize"}
_KNOWN_USERS = {*_GIVE_THE_LIST, *_READS, "tf.TensorListLength"}


def narrowed_lists(ops: Sequence[Operation], facts: Facts, symbols: SymbolTables) -> dict[Value, Type]:
    """For each new list that its writes tell more about, its type."""
    lists = {op.result: held_type(op.result.type) for op in ops if op.name in _MAKERS and op.block}
    unsure = {value: held for value, held in lists.items() if held and held.sizes is None}
    if not unsure:
        return {}
    *_, module = ops[0].ancestors()
    routes, found = Routes(module.walk()[1:], symbols, is_variant), dict[Value, Type]()
    for value, held in unsure.items():
        shape = _only_shape([*_uses(value, routes)], facts)
        type = refined(value.type, TensorType((), TfType("variant", (TensorType(shape, held.element),))))
        if shape is not None and type is not value.type:
            found[value] = type
    return found


def _uses(start: Value, routes: Routes) -> Iterator[Use]:
    """Those that do more than pass the list on, at any time of its life."""
    pending, seen = [start], {start}
    for value in pending:
        for use in value.uses:
            later = routes.targets.get(use, [])
            if not later or use in routes.leaks:
                yield use
                later = use[0].results[:1] if use[0].name in _GIVE_THE_LIST else []
            pending += [each for each in dict.fromkeys(later) if each not in seen]
            seen.update(later)


def _only_shape(uses: Sequence[Use], facts: Facts) -> Shape | None:
    if any(index or op.name not in _KNOWN_USERS for op, index in uses):
        return None
    shapes: set[Shape | None] = set()
    for op, _ in uses:
        if op.name in _WRITES:
            position, leading = _WRITES[op.name]
            written = op.operands[position].type.shape
            shapes.add(written and written[leading:])
    shape, *others = shapes or [None]
    if others or shape is None or None in shape:
        return None
    stated = [facts[op.operands[_READS[op.name]]] for op, _ in uses if op.name in _READS]
    for fact in stated:
        sizes = known(fact.elements)
        if fact.shape != () and (
            sizes is None or not shapes_compatible(shape, tuple([None if n < 0 else n for n in sizes]))
        ):
            return None
    return shape
