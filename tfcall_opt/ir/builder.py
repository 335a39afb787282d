"""Making operations, at a place and with a location."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from tfcall_opt.ir.attributes import NO_ATTRIBUTES, DictAttr
from tfcall_opt.ir.context import Context, context_of
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.invariants import check_signature
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.opinfo import OpInfo, encode_attribute
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import Type

# From a new op's operands and attributes: its result types, and the attributes that it is to store.
# Raises `TypeError` or `ValueError` if they do not tell.
Inference = Callable[[OpInfo, Sequence[Value], DictAttr], tuple[Sequence[Type], DictAttr]]
RESULT_TYPES = Hook[Inference | None]("result types", None)


class Builder:
    """Puts new ops before `anchor`, at the end of `block` if there is none, or nowhere without a block."""

    def __init__(
        self,
        block: Block | None,
        anchor: Operation | None,
        location: Location,
        on_insert: Callable[[Operation], None] | None = None,
    ) -> None:
        self._block = block
        self._anchor = anchor
        self._location = location
        self._on_insert = on_insert

    @staticmethod
    def before(op: Operation) -> Builder:
        """New ops go before `op`, and take its location."""
        return Builder(_block_of(op), op, op.location)

    @staticmethod
    def after(op: Operation) -> Builder:
        """New ops go after `op`, in the order that they are made, and take its location."""
        return Builder(_block_of(op), op.next, op.location)

    def at(self, location: Location) -> Builder:
        """The same place, with another location for the new ops."""
        return Builder(self._block, self._anchor, location, self._on_insert)

    def op(
        self, name: str, /, *operands: Value, types: Sequence[Type] | None = None, **attributes: object
    ) -> list[Value]:
        """The results of a new op. Their types come from its shape rule unless given."""
        context = context_of(self._block)
        info = _known_op(name, context)
        self._check_anchor()
        for index, operand in enumerate(operands):
            _check_operand(name, index, operand)
            self._check_reach(name, index, operand)
        attrs = DictAttr.of({key: encode_attribute(info, key, value) for key, value in attributes.items()})
        if types is None:
            types, attrs = _inferred(info, operands, attrs, context)
        elif not isinstance(types, list | tuple) or not all(isinstance(type, Type) for type in types):
            raise TypeError(f"'types' of {name} must be a list of types, such as [x.type], not {types!r:.60}")
        op = Operation(info, operands, types, info.with_defaults(attrs), self._location)
        try:
            if info.registered:
                check_signature(op)
        except OptError as error:
            op.discard()
            raise TypeError(error.diagnostic.message) from None
        return [*self._insert(op).results]

    def constant(self, array: object) -> Value:
        """A constant that holds a copy of a numpy array."""
        if not hasattr(array, "__array__") and not isinstance(array, Attribute):
            raise TypeError(f"a constant is made from a numpy array, not from a {type(array).__name__}")
        return self.op(context_of(self._block).constant_op, value=array)[0]

    def create(
        self,
        info: OpInfo,
        operands: Iterable[Value] = (),
        types: Sequence[Type] = (),
        attrs: DictAttr | Mapping[str, Attribute] = NO_ATTRIBUTES,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
    ) -> Operation:
        """An op from parts that are known to fit: nothing is inferred, converted or checked."""
        given = attrs if isinstance(attrs, DictAttr) else DictAttr.of(attrs)
        return self._insert(
            Operation(info, operands, types, info.with_defaults(given), self._location, regions, successors)
        )

    def _check_anchor(self) -> None:
        if self._anchor is not None and self._anchor.block is not self._block:
            raise ValueError(f"the {self._anchor.name} that this builder inserts before was erased or moved")

    def _check_reach(self, name: str, index: int, operand: Value) -> None:
        """Order in general is left to the verifier: asking it here would take quadratic time."""
        if operand.op is not None and operand.op is self._anchor:
            raise ValueError(
                f"operand #{index} of {name} is a result of the {operand.op.name} that it would come before;"
                " use Builder.after"
            )
        region, home = self._block and self._block.region, operand.block and operand.block.region
        while region is not home:
            holder = region.op if region else None
            if holder is None or holder.info.is_isolated or holder.block is None:
                raise ValueError(f"operand #{index} of {name} is defined in another function or region")
            region = holder.block.region

    def _insert(self, op: Operation) -> Operation:
        if self._block is not None:
            self._block.insert(op, self._anchor)
            if self._on_insert:
                self._on_insert(op)
        return op


def _block_of(op: Operation) -> Block:
    if not isinstance(op, Operation):
        raise TypeError(f"a builder is placed at an Operation, not at a {type(op).__name__}")
    if op.block is None:
        raise ValueError(f"cannot build beside {op.name}: it was erased, or is the outermost op")
    return op.block


def _known_op(name: str, context: Context) -> OpInfo:
    if not isinstance(name, str) or "." not in name:
        raise ValueError(f"{name!r:.60} is not the name of an op, such as 'tf.Sin'")
    info = context.op_info(name)
    if not info.registered and not context.dialect_of(info).allows_unknown_ops:
        raise ValueError(f"dialect '{info.dialect}' has no operation '{name}'")
    if info.region_count > 0 or info.successor_count > 0:
        raise ValueError(f"{name} has regions or successors, which op() cannot give it")
    return info


def _check_operand(name: str, index: int, operand: object) -> None:
    if not isinstance(operand, Value):
        hint = "; op() gives a list of results" if isinstance(operand, list) else ""
        raise TypeError(f"operand #{index} of {name} must be a value, not a {type(operand).__name__}{hint}")
    if operand.block is None:
        raise ValueError(f"operand #{index} of {name} is the result of an op that was erased")


def _inferred(
    info: OpInfo, operands: Sequence[Value], attrs: DictAttr, context: Context
) -> tuple[Sequence[Type], DictAttr]:
    if infer := context.hook(RESULT_TYPES)[info]:
        return infer(info, operands, attrs)
    if info.registered and not info.result_groups:
        return (), attrs
    raise TypeError(f"the result types of {info.name} are not known; give them as types=[...]")
