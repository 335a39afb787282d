"""Operations, values, blocks and regions."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from tfcall_opt.ir.attributes import NO_ATTRIBUTES, DictAttr, FloatAttr, IntegerAttr
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.elements import DenseAttr, ElementsAttr
from tfcall_opt.ir.locations import UNKNOWN, Location
from tfcall_opt.ir.opinfo import OPAQUE_PROPERTIES, OpInfo, encode_attribute
from tfcall_opt.ir.spelling import Attribute
from tfcall_opt.ir.types import I1, TensorType, Type

if TYPE_CHECKING:
    import numpy

A = TypeVar("A", bound=Attribute)


class Value:
    """Result `index` of `op`. `uses` is an ordered set of (user, operand index), oldest first."""

    __slots__ = ("index", "op", "type", "uses")

    def __init__(self, type: Type, op: Operation | None, index: int) -> None:
        self.type = type
        self.op = op
        self.index = index
        self.uses: dict[tuple[Operation, int], None] = {}

    @property
    def block(self) -> Block | None:
        """The block that defines this value."""
        return self.op.block if self.op else None

    def users(self) -> list[Operation]:
        """One entry for each use, the newest first, as in MLIR."""
        return [user for user, _ in reversed(self.uses)]

    def constant(self) -> numpy.ndarray[Any, Any] | None:
        """What a constant holds, as a read-only array. None for any other value, and an elided constant."""
        value = self.op.attrs.get("value") if self.op is not None and self.op.info.is_constant else None
        if isinstance(value, IntegerAttr | FloatAttr):
            bits = value.bits if isinstance(value, FloatAttr) else value.value
            value = DenseAttr.of(TensorType((), value.type), [bits])
        return value.array() if isinstance(value, ElementsAttr) else None

    def replace_uses(self, replacement: Value) -> None:
        uses, self.uses = self.uses, {}
        for use in reversed(uses):
            use[0].operands[use[1]] = replacement
            replacement.uses[use] = None


class BlockArgument(Value):
    __slots__ = ("location", "owner")

    def __init__(self, type: Type, owner: Block, index: int, location: Location) -> None:
        self.type = type
        self.op = None
        self.index = index
        self.uses = {}
        self.owner = owner
        self.location = location

    @property
    def block(self) -> Block:
        return self.owner


class Operation:
    """One node of a block's doubly linked list.

    Change `operands` only through the methods here, which keep the use lists right. `attrs` holds
    inherent and other attributes alike; it is immutable and shared, so replace it to change it.
    """

    __slots__ = (
        "attrs",
        "block",
        "info",
        "location",
        "next",
        "operands",
        "prev",
        "regions",
        "results",
        "successors",
    )
    block: Block | None
    prev: Operation | None
    next: Operation | None

    def __init__(
        self,
        info: OpInfo,
        operands: Iterable[Value] = (),
        result_types: Sequence[Type] = (),
        attrs: DictAttr = NO_ATTRIBUTES,
        location: Location = UNKNOWN,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
    ) -> None:
        self.info = info
        self.attrs = attrs
        self.location = location
        self.regions = regions
        self.successors = successors
        self.block = self.prev = self.next = None
        self.operands = operands = [*operands]
        index = 0
        for operand in operands:
            operand.uses[self, index] = None
            index += 1  # noqa: SIM113 (enumerate costs a tenth of this constructor)
        if len(result_types) == 1:
            self.results = [Value(result_types[0], self, 0)]
        else:
            self.results = []
            for type in result_types:
                self.results.append(Value(type, self, len(self.results)))
        if regions:
            for region in regions:
                region.op = self

    def __repr__(self) -> str:
        return f"<{self.info.name} at {self.location.place}>"

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def operand_types(self) -> tuple[Type, ...]:
        return tuple([operand.type for operand in self.operands])

    @property
    def result_types(self) -> tuple[Type, ...]:
        return tuple([result.type for result in self.results])

    @property
    def body(self) -> Block:
        """The entry block of the first region."""
        return self.regions[0].blocks[0]

    @property
    def parent(self) -> Operation | None:
        block = self.block
        return block.region.op if block and block.region else None

    def ancestors(self) -> Iterator[Operation]:
        """The operations around this one, innermost first."""
        op = self.parent
        while op:
            yield op
            op = op.parent

    def error(self, message: str) -> OptError:
        return OptError(f"'{self.name}' op {message}", self.location)

    def attr(self, name: str, kind: type[A]) -> A:
        """An attribute that must be there."""
        value = self.attrs.by_name.get(name)
        if not isinstance(value, kind):
            raise self.error(
                f"needs attribute '{name}'" + ("" if value is None else " to be of another kind")
            )
        return value

    def get(self, name: str, kind: type[A]) -> A | None:
        """An attribute, if it is there and of this kind."""
        value = self.attrs.by_name.get(name)
        return value if isinstance(value, kind) else None

    def attribute(self, name: str, default: Any = None) -> Any:
        """An attribute as a Python value. For an absent one, the op's own default, or else `default`."""
        value = self.attrs.by_name.get(name)
        if value is None:
            value = self.info.default(name)
        return default if value is None else value.as_python()

    def set(self, name: str, value: object) -> None:
        """Give it an attribute, from a Python value. A number keeps the type of the one that it replaces."""
        new, old = encode_attribute(self.info, name, value), self.attrs.get(name)
        if (
            type(value) is int
            and isinstance(old, IntegerAttr)
            and old.type is not I1
            and old.type.wrap(value) == value
        ):
            new = IntegerAttr(value, old.type)
        elif type(value) is float and isinstance(old, FloatAttr) and value == value:
            new = FloatAttr(old.type.format.from_float(value), old.type)
        self.attrs = self.attrs.updated({name: new})

    def attributes(self) -> dict[str, Attribute]:
        """Those that it holds, as `set` and the builder take them."""
        return {name: value for name, value in self.attrs.entries if name != OPAQUE_PROPERTIES}

    def remove(self, *names: str) -> None:
        """Take attributes away. One that the op always stores goes back to its default."""
        for name in names:
            if name in self.info.required and name not in self.info.stored_defaults:
                raise ValueError(f"{self.name} needs its attribute '{name}'")
        self.attrs = self.info.with_defaults(self.attrs.without(*names))

    def groups(self, kind: Literal["operand", "result"]) -> dict[str, range]:
        """Which operands or results belong to each group that the op declares."""
        return self.info.groups(kind, len(self.operands if kind == "operand" else self.results), self.attrs)

    def set_operand(self, index: int, value: Value) -> None:
        if not isinstance(value, Value):
            raise TypeError(f"an operand of {self.name} must be a value, not a {type(value).__name__}")
        if not 0 <= index < len(self.operands):
            raise IndexError(f"{self.name} has {len(self.operands)} operands, and so no #{index}")
        del self.operands[index].uses[self, index]
        self.operands[index] = value
        value.uses[self, index] = None

    def set_operands(self, values: Iterable[Value]) -> None:
        operands = list(values)
        for index, operand in enumerate(self.operands):
            del operand.uses[self, index]
        self.operands = operands
        for index, operand in enumerate(operands):
            operand.uses[self, index] = None

    def remove_results(self, indices: Container[int]) -> None:
        """Drop results that have no uses."""
        self.results = [result for result in self.results if result.index not in indices]
        for index, result in enumerate(self.results):
            result.index = index

    def is_used(self) -> bool:
        for result in self.results:  # noqa: SIM110 (a generator is three times slower)
            if result.uses:
                return True
        return False

    def replace_with(self, values: Sequence[Value]) -> None:
        """Hand the uses of each result to one of `values`, cast if need be, and erase this operation."""
        if not isinstance(values, list | tuple) or not all(isinstance(value, Value) for value in values):
            raise TypeError(f"{self.name} is replaced with a list of values, such as op.results")
        if len(values) != len(self.results):
            raise ValueError(
                f"{self.name} has {len(self.results)} results, but {len(values)} values replace them"
            )
        for result, value in zip(self.results, values, strict=True):
            source = value.op
            if source is self or (source and result in source.operands):
                raise ValueError(f"{self.name} cannot be replaced with its own result, or one made from it")
            if source and source.block is None and result.uses and self.block:
                raise ValueError(f"{self.name} cannot be replaced with the result of an op that was erased")
        region = self.block.region if self.block else None
        fitted = [
            region.fitted(value, result)
            if region and value.type is not result.type and result.uses
            else value
            for result, value in zip(self.results, values, strict=True)
        ]
        for result, value in zip(self.results, fitted, strict=True):
            result.replace_uses(value)
        self.discard()

    def insert_before(self, anchor: Operation) -> Operation:
        """Place this operation, moving it if it is in a block already. Returns it."""
        assert anchor.block is not None
        return anchor.block.insert(self, anchor)

    def detach(self) -> None:
        """Take this operation out of its block, keeping its operands and uses."""
        block, before, after = self.block, self.prev, self.next
        if block is None:
            return
        if before is None:
            block.first = after
        else:
            before.next = after
        if after is None:
            block.last = before
        else:
            after.prev = before
        self.block = self.prev = self.next = None

    def erase(self) -> None:
        """Remove this operation, whose results nothing may use, for good."""
        for result in self.results:
            if result.uses:
                user = result.users()[0]
                raise ValueError(
                    f"cannot erase {self.name}: {user.name} still uses its result #{result.index};"
                    " hand the uses to another value with replace_with"
                )
        self.discard()

    def discard(self) -> None:
        """Erase it although its users go only later. Afterwards it and all that it held have no `block`."""
        self.detach()
        for op in self.walk() if self.regions else (self,):
            op.block = None
            if op.operands:
                for index, operand in enumerate(op.operands):
                    del operand.uses[op, index]
                op.operands = []

    def walk(self) -> list[Operation]:
        """This operation and all inside it, each before what it holds. A snapshot: edit freely."""
        ops = [self]
        for region in self.regions:
            region.collect(ops)
        return ops

    def walk_inner_first(self) -> list[Operation]:
        """Like `walk`, with each operation after what it holds."""
        inner = [op for region in self.regions for block in region.blocks for op in block.ops()]
        return [
            *[op for child in inner for op in (child.walk_inner_first() if child.regions else (child,))],
            self,
        ]

    def find(self, *names: str) -> list[Operation]:
        """The operations of `walk` that have one of these names."""
        return [op for op in self.walk() if op.info.name in names]


class Block:
    __slots__ = ("arguments", "first", "last", "region")

    def __init__(self) -> None:
        self.arguments: list[BlockArgument] = []
        self.first: Operation | None = None
        self.last: Operation | None = None
        self.region: Region | None = None

    def __iter__(self) -> Iterator[Operation]:
        return iter(self.ops())

    def __reversed__(self) -> Iterator[Operation]:
        return reversed(self.ops())

    def ops(self) -> list[Operation]:
        """A snapshot: edit freely."""
        ops = []
        op = self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return ops

    @property
    def terminator(self) -> Operation:
        assert self.last is not None
        return self.last

    @property
    def successors(self) -> Sequence[Block]:
        return self.last.successors if self.last else ()

    @property
    def argument_types(self) -> tuple[Type, ...]:
        return tuple([argument.type for argument in self.arguments])

    def add_argument(self, type: Type, location: Location) -> BlockArgument:
        argument = BlockArgument(type, self, len(self.arguments), location)
        self.arguments.append(argument)
        return argument

    def remove_arguments(self, indices: Iterable[int]) -> None:
        removed = set(indices)
        self.arguments = [argument for argument in self.arguments if argument.index not in removed]
        for index, argument in enumerate(self.arguments):
            argument.index = index

    def append(self, op: Operation) -> Operation:
        return self.insert(op, None)

    def insert(self, op: Operation, anchor: Operation | None) -> Operation:
        """Put `op` before `anchor`, or at the end, moving it if it is in a block already. Returns it."""
        if op is anchor:
            return op
        if op.block is not None:
            op.detach()
        if anchor is None:
            before, self.last = self.last, op
        else:
            before, anchor.prev = anchor.prev, op
        if before is None:
            self.first = op
        else:
            before.next = op
        op.block = self
        op.prev = before
        op.next = anchor
        return op

    def splice(self, source: Block, anchor: Operation | None) -> None:
        """Move all operations of `source` before `anchor`, or to the end."""
        first, last = source.first, source.last
        if first is None or last is None:
            return
        source.first = source.last = None
        op: Operation | None = first
        while op is not None:
            op.block = self
            op = op.next
        if anchor is None:
            before, self.last = self.last, last
        else:
            before, anchor.prev = anchor.prev, last
        if before is None:
            self.first = first
        else:
            before.next = first
        first.prev = before
        last.next = anchor

    def split_after(self, op: Operation) -> Block:
        """Move what follows `op` to a new block, placed next in the region."""
        assert self.region is not None
        tail = Block()
        while op.next is not None:
            tail.append(op.next)
        self.region.insert([tail], after=self)
        return tail


class Region:
    __slots__ = ("blocks", "op")

    def __init__(self, *blocks: Block) -> None:
        self.op: Operation | None = None
        self.blocks = [*blocks]
        for block in blocks:
            block.region = self

    def insert(self, blocks: Sequence[Block], after: Block | None = None) -> None:
        """Adopt `blocks`, after a given block or at the end."""
        index = len(self.blocks) if after is None else self.blocks.index(after) + 1
        self.blocks[index:index] = blocks
        for block in blocks:
            block.region = self

    def fitted(self, new: Value, old: Value) -> Value:
        """`new`, as the users of `old` can take it. The outermost region knows how."""
        outer = self.op.block.region if self.op and self.op.block else None
        return outer.fitted(new, old) if outer else new

    def take_blocks(self) -> list[Block]:
        blocks, self.blocks = self.blocks, []
        return blocks

    def walk(self) -> list[Operation]:
        """All operations inside, each before what it holds."""
        ops: list[Operation] = []
        self.collect(ops)
        return ops

    def collect(self, ops: list[Operation]) -> None:
        for block in self.blocks:
            op = block.first
            while op is not None:
                ops.append(op)
                if op.regions:
                    for region in op.regions:
                        region.collect(ops)
                op = op.next

    def predecessors(self) -> dict[Block, list[Block]]:
        """For each block, the source of each branch to it, in block order."""
        found: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for successor in block.successors:
                found[successor].append(block)
        return found

    def captured_values(self) -> list[Value]:
        """The values used in here and defined outside, in order of first use, inner ops first."""
        ops = [op for block in self.blocks for outer in block.ops() for op in outer.walk_inner_first()]
        inside = {*self.blocks, *[block for op in ops for region in op.regions for block in region.blocks]}
        return list({value: None for op in ops for value in op.operands if value.block not in inside})
