"""Constants: reading them, making them from folds, and gathering them at the top of their region."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.ir.attributes import IntegerAttr
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.elements import ELIDED_KEY, DenseAttr, ElementsAttr, ResourceAttr
from tfcall_opt.ir.locations import without_debug_info
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import IntegerType
from tfcall_opt.rewrite.patterns import Folder
from tfcall_opt.rewrite.rewriter import Rewriter


def constant_of(value: Value) -> Attribute | None:
    op = value.op
    return op.attrs.by_name.get("value") if op is not None and op.info.is_constant else None


def dense_constant(value: Value) -> DenseAttr | None:
    op = value.op
    return op.get("value", DenseAttr) if op is not None and op.info.is_constant else None


def constant_int(value: Value) -> int | None:
    """The value of a constant that holds exactly one integer or boolean."""
    constant = constant_of(value)
    if (
        isinstance(constant, DenseAttr)
        and constant.type.size == 1
        and isinstance(constant.type.element, IntegerType)
    ):
        return constant.stored()[0]
    return constant.value if isinstance(constant, IntegerAttr) else None


def is_elided(attribute: Attribute | None) -> bool:
    """Whether this holds a constant whose value was left out, and so equals no other."""
    if isinstance(attribute, ElementsAttr):
        return isinstance(attribute, ResourceAttr) and attribute.key == ELIDED_KEY
    return attribute is not None and any(map(is_elided, attribute.parts()))


def fold(op: Operation, folders: Sequence[Folder], rewriter: Rewriter) -> bool:
    """Replace `op` by what the first of its folders to succeed gives."""
    for folder in folders:
        folded = folder(op)
        if folded is not None and all(map(_can_replace, folded, op.results)):
            rewriter.replace(
                op,
                [_as_value(item, result, rewriter) for item, result in zip(folded, op.results, strict=True)],
            )
            return True
    return False


def put_constant_last(op: Operation) -> bool:
    """For a commutative op. With more than two operands, another order may round differently."""
    first = op.operands[0].op if len(op.operands) == 2 else None
    if (
        first is None
        or not first.info.is_constant
        or ((second := op.operands[1].op) and second.info.is_constant)
    ):
        return False
    op.set_operands(op.operands[::-1])
    return True


def _can_replace(item: Value | Attribute, result: Value) -> bool:
    # In a graph region, an op may be its own operand.
    return not isinstance(item, Value) or (item.type is result.type and item.op is not result.op)


def _as_value(item: Value | Attribute, result: Value, rewriter: Rewriter) -> Value:
    if isinstance(item, Value):
        return item
    assert result.op is not None
    dialect = rewriter.context.dialect_of(result.op.info)
    return (
        rewriter.before(result.op)
        .create(dialect.op(dialect.constant_op), (), [result.type], {"value": item})
        .result
    )


class ConstantPool:
    """Keeps one constant of each value, at the top of the nearest region that constants may not leave."""

    def __init__(self) -> None:
        self._kept: dict[tuple[object, ...], Operation] = {}
        self._hoisted: set[Operation | None] = {None}
        self._homes: dict[Block, Block] = {}

    def add(self, op: Operation) -> bool:
        """Hoist a constant, or merge it into an equal one. Returns whether it is still there."""
        assert op.block is not None
        home = self._homes.get(op.block) or self._home(op.block)
        value = op.attrs.by_name.get("value", op.attrs)
        kept = self._kept.setdefault((home, op.info, value, op.results[0].type), op)
        if kept is not op and type(value) is not DenseAttr and is_elided(value):
            kept = op
        if kept is not op:
            op.results[0].replace_uses(kept.results[0])
            op.discard()
        elif op.block is home and op.prev in self._hoisted:
            self._hoisted.add(op)
            return True
        else:
            self._hoisted.add(home.insert(op, home.first))
        kept.location = without_debug_info(kept.location)
        return kept is op

    def _home(self, block: Block) -> Block:
        region = block.region
        assert region is not None and region.op is not None
        owner = region.op
        if (
            owner.info.is_isolated
            or "KeepsConstants" in owner.info.traits
            or not owner.info.registered
            or owner.block is None
        ):
            home = region.blocks[0]
        else:
            home = self._home(owner.block)
        self._homes[block] = home
        return home
