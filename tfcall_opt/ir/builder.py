"""Making operations, at a place and with a location."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from tfcall_opt.ir.attributes import NO_ATTRIBUTES, ArrayAttr, DictAttr
from tfcall_opt.ir.context import Context, context_of
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.dialect import Hook
from tfcall_opt.ir.invariants import check_signature
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.opinfo import OpInfo, encode_attribute
from tfcall_opt.ir.python_values import check_text, to_attribute
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.symbols import PRIVATE, function_type, has_body, symbol_name
from tfcall_opt.ir.types import FunctionType, TensorType, Type

# From a new op's operands and attributes: its result types, and the attributes that it is to store.
# Raises `TypeError` or `ValueError` if they do not tell.
Inference = Callable[[OpInfo, Sequence[Value], DictAttr], tuple[Sequence[Type], DictAttr]]
RESULT_TYPES = Hook[Inference | None]("result types", None)
_PENDING = OpInfo("builtin.pending", None)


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

    @staticmethod
    def inside(function: Operation) -> FunctionBuilder:
        """New ops go at the start of a function, whose signature this builder can change."""
        if not isinstance(function, Operation) or not has_body(function):
            raise TypeError(f"{function!r:.60} is not a function with a body")
        return FunctionBuilder(function, function.body.first)

    @property
    def context(self) -> Context:
        return context_of(self._block)

    @property
    def block(self) -> Block | None:
        return self._block

    @property
    def arguments(self) -> list[Value]:
        """Those of the block that the new ops go into."""
        return [*self._block.arguments] if self._block else []

    def at(self, location: Location) -> Builder:
        """The same place, with another location for the new ops."""
        return Builder(self._block, self._anchor, location, self._on_insert)

    def op(
        self,
        name: str,
        /,
        *operands: Value,
        types: Sequence[Type] | None = None,
        regions: Sequence[Builder] = (),
        **attributes: object,
    ) -> list[Value]:
        """The results of a new op. Their types come from its shape rule unless given."""
        context = self.context
        info = _known_op(name, context)
        bodies = self._checked_regions(info, regions)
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
        op.regions = bodies
        for region in bodies:
            region.op = op
        return [*self._insert(op).results]

    def region(self, *types: Type) -> Builder:
        """A builder for a new region with these arguments, to be given to `op` once it is filled."""
        region = self._new_region(types)
        # Until then a stand-in, which no block lists, tells the ops inside where they are.
        Operation(_PENDING, regions=[region]).block = self._block
        return Builder(region.blocks[0], None, self._location)

    def abandon(self) -> None:
        """Empty a region that was given to no op, so that it uses no value from outside."""
        holder = self._block and self._block.region and self._block.region.op
        if self._block and holder and holder.info is _PENDING:
            for op in self._block:
                op.discard()

    def function(self, name: str, *types: Type) -> FunctionBuilder:
        """A builder for a new private function at the end of the module. A taken name gets a suffix."""
        context, module = self.context, self._block and self._block.region and self._block.region.op
        while module and not module.info.is_symbol_table:
            module = module.parent
        if not module:
            raise ValueError("a function needs a module around it")
        body = self._new_region(types)
        named = {"sym_name": to_attribute(name, "StringAttr"), "sym_visibility": PRIVATE}
        attrs = DictAttr.of({**named, "function_type": FunctionType(types, ())})
        function = Operation(context.op_info("func.func"), (), (), attrs, self._location, [body])
        end = function.body.append(Operation(context.op_info("func.return"), location=self._location))
        context.symbols.table(module).insert(function)
        return FunctionBuilder(function, end)

    def tensor_type(self, shape: Sequence[int | None] | None, dtype: object) -> TensorType:
        """A size of None is unknown, and so is the rank for a shape of None."""
        sizes = (
            None if shape is None else tuple([None if size is None else size.__index__() for size in shape])
        )
        if any(size is not None and size < 0 for size in sizes or ()):
            raise ValueError(f"a shape holds sizes and None, not {shape!r:.60}")
        # The dialect of constants knows more dtypes than the builtin one, such as strings.
        element = self.context.op_info(self.context.constant_op).encode("dtype", dtype)
        assert isinstance(element, Type)
        return TensorType(sizes, element)

    def parse(self, text: str) -> Attribute:
        """A type or an attribute of any dialect, from MLIR's spelling of it."""
        try:
            return self.context.parse(check_text(text), self.context)
        except OptError as error:
            raise ValueError(f"{text!r:.60} is no type or attribute: {error.diagnostic.message}") from None

    def constant(self, array: object) -> Value:
        """A constant that holds a copy of a numpy array."""
        if not hasattr(array, "__array__") and not isinstance(array, Attribute):
            raise TypeError(f"a constant is made from a numpy array, not from a {type(array).__name__}")
        return self.op(self.context.constant_op, value=array)[0]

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

    def _new_region(self, types: Sequence[Type]) -> Region:
        block = Block()
        for type in types:
            block.add_argument(_checked_type(type), self._location)
        return Region(block)

    def _checked_regions(self, info: OpInfo, builders: Sequence[Builder]) -> list[Region]:
        if info.registered and len(builders) != info.region_count >= 0:
            raise ValueError(f"{info.name} has {info.region_count} regions; give them as regions=[...]")
        regions: list[Region] = []
        for builder in builders:
            region = builder._block.region if isinstance(builder, Builder) and builder._block else None
            holder = region.op if region and region not in regions else None
            if not region or not holder or holder.info is not _PENDING or holder.block is not self._block:
                raise ValueError(f"each region of {info.name} must be a new one from this builder's region()")
            regions.append(region)
        return regions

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


class FunctionBuilder(Builder):
    """Keeps a function's type, and the attributes of its arguments and results, in step. Not its calls."""

    def __init__(self, function: Operation, anchor: Operation | None) -> None:
        super().__init__(function.body, anchor, function.location)
        self._function = function

    @property
    def name(self) -> str:
        return symbol_name(self._function) or ""

    def add_argument(self, type: Type) -> Value:
        argument = self._function.body.add_argument(_checked_type(type), self._location)
        self._restate("arg_attrs", [*range(argument.index), None], function_type(self._function).results)
        return argument

    def remove_argument(self, argument: Value) -> None:
        arguments = self.arguments
        if argument not in arguments or argument.uses:
            raise ValueError(f"only an unused argument of @{self.name} can be removed from it")
        kept = [other.index for other in arguments if other is not argument]
        self._function.body.remove_arguments([argument.index])
        self._restate("arg_attrs", kept, function_type(self._function).results)

    def returns(self, *values: Value) -> None:
        """A result's attributes stay with its value, or else with its position."""
        if len(self._function.regions[0].blocks) > 1:
            raise ValueError(f"@{self.name} has several blocks, and so may return in several places")
        for position, value in enumerate(values):
            _check_operand("func.return", position, value)
            Builder(self._block, None, self._location)._check_reach("func.return", position, value)
        end = self._function.body.terminator
        old = dict(enumerate(end.operands))
        sources: list[int | None] = []
        for position, value in enumerate(values):
            in_place = [position] if position in old and old[position] not in values else []
            source = next(iter([at for at in old if old[at] is value] + in_place), None)
            sources.append(source)
            old.pop(-1 if source is None else source, None)
        end.set_operands(values)
        self._restate("res_attrs", sources, end.operand_types)

    def _restate(self, name: str, sources: Sequence[int | None], results: tuple[Type, ...]) -> None:
        function = self._function
        stated = function.get(name, ArrayAttr)
        items = [stated.items[at] if stated and at is not None else NO_ATTRIBUTES for at in sources]
        attrs: dict[str, Attribute] = {"function_type": FunctionType(function.body.argument_types, results)}
        if items.count(NO_ATTRIBUTES) != len(items):
            attrs[name] = ArrayAttr(tuple(items))
        function.attrs = function.attrs.without(name).updated(attrs)


def _checked_type(type: object) -> Type:
    if not isinstance(type, Type):
        raise TypeError(f"an argument needs a type, such as x.type, not {type!r:.60}")
    return type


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
    if info.successor_count > 0:
        raise ValueError(f"{name} has successors, which op() cannot give it")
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
