"""A tensor list as a buffer and a size, and each op on a list as ops on those."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.dialects.tf.control_flow import LOOPS, edit_body, edit_op, exits_of, giving_bodies
from tfcall_opt.dialects.tf.shapes.lattice import held_type, is_variant
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Region, Value
from tfcall_opt.ir.types import I32, TensorType, Type, element_of
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.transforms.simplify.written_lists import WRITTEN_LISTS
from tfcall_opt.transforms.state.buffers import SIZE_TYPE, Emitter, buffer_type, rows_type, sizes_of
from tfcall_opt.transforms.state.walk import Walk, entry_functions, swap_argument, swap_result


class Layout(NamedTuple):
    """What is known of a list before the program runs."""

    type: Type
    # Whether it always fills its buffer, and so is never pushed on or popped from.
    is_full: bool


class Buffered(NamedTuple):
    buffer: Value
    size: Value
    is_full: bool

    @property
    def layout(self) -> Layout:
        return Layout(self.buffer.type, self.is_full)


# For each of a row of values, its layout if it is a list.
Layouts = tuple[Layout | None, ...]
# What stands for each result of an op.
Results = Sequence[Value | Buffered]


def _empty(op: Operation, emit: Emitter) -> Buffered:
    return Buffered(emit.zeros(_declared_type(op)), emit.vector([0]), is_full=False)


def _reserve(op: Operation, emit: Emitter) -> Buffered:
    return Buffered(emit.zeros(_declared_type(op)), emit.reshaped(op.operands[1], (1,)), is_full=True)


def _from_tensor(op: Operation, emit: Emitter) -> Buffered:
    tensor = op.operands[0]
    sizes = tensor.type.sizes if isinstance(tensor.type, TensorType) else None
    if not sizes:
        raise op.error("needs a tensor of a static shape; try --tf-shape-inference first")
    return Buffered(emit.op("Identity", tensor.type, tensor), emit.vector(sizes[:1]), is_full=True)


def _item_sizes(op: Operation) -> tuple[int, ...] | None:
    held, stated = held_type(op.result.type), dense_constant(op.operands[0])
    sizes = held.sizes if held else None
    if sizes is None and stated is not None and min(stated.stored(), default=0) >= 0:
        return tuple(stated.values())
    return sizes


def _declared_type(op: Operation) -> TensorType:
    held, sizes = held_type(op.result.type), _item_sizes(op)
    if held is None:
        raise op.error("needs a result type that says what the list holds")
    if sizes is None:
        raise op.error("has an unknown tensor list element shape; try --tf-shape-inference first")
    return buffer_type(op, op.operands[1], sizes, held.element)


def _push(op: Operation, emit: Emitter, source: Buffered) -> Results:
    if source.is_full:
        raise op.error("cannot push on a fixed-size tensor list")
    buffer = emit.write(source.buffer, source.size, op.operands[1])
    return [Buffered(buffer, emit.stepped("AddV2", source.size), is_full=False)]


def _pop(op: Operation, emit: Emitter, source: Buffered) -> Results:
    if source.is_full:
        raise op.error("cannot pop on a fixed-size tensor list")
    buffer, size = emit.op("Identity", source.buffer.type, source.buffer), emit.stepped("Sub", source.size)
    return [Buffered(buffer, size, is_full=False), emit.read(buffer, size)]


def _get(op: Operation, emit: Emitter, source: Buffered) -> Results:
    return [emit.read(source.buffer, emit.reshaped(op.operands[1], (1,)))]


def _set(op: Operation, emit: Emitter, source: Buffered) -> Results:
    if op.attribute("resize_if_index_out_of_bounds"):
        raise op.error("may make its list longer, which a buffer cannot follow")
    _, index, element = op.operands
    return [source._replace(buffer=emit.write(source.buffer, emit.reshaped(index, (1,)), element))]


def _length(op: Operation, emit: Emitter, source: Buffered) -> Results:
    return [
        emit.scalar(sizes_of(source.buffer.type)[0]) if source.is_full else emit.reshaped(source.size, ())
    ]


def _element_shape(op: Operation, emit: Emitter, source: Buffered) -> Results:
    return [emit.vector(sizes_of(source.buffer.type)[1:], element_of(op.result.type))]


def _stack(op: Operation, emit: Emitter, source: Buffered) -> Results:
    sizes, count = sizes_of(source.buffer.type), (op.result.type.shape or [None])[0]
    if source.is_full or sizes[0] in (count, op.attribute("num_elements")):
        return [source.buffer]
    start, wanted = emit.vector([0] * len(sizes)), emit.followed_by(source.size, sizes[1:])
    return [emit.op("Slice", rows_type(source.buffer.type, count), source.buffer, start, wanted)]


def _gather(op: Operation, emit: Emitter, source: Buffered) -> Results:
    return [emit.gathered(source.buffer, op.operands[1])]


def _scatter(op: Operation, emit: Emitter, source: Buffered) -> Results:
    if not source.is_full:
        raise op.error("may make its list longer, which a buffer cannot follow")
    _, rows, indices = op.operands
    count = (indices.type.shape or [None])[0]
    shape = emit.vector([-1 if count is None else count, 1])
    column = emit.op("Reshape", TensorType((count, 1), I32), indices, shape)
    buffer = emit.op(
        "TensorScatterUpdate", source.buffer.type, source.buffer, column, rows, bad_indices_policy=""
    )
    return [source._replace(buffer=buffer)]


_MAKERS: dict[str, Callable[[Operation, Emitter], Buffered]] = {
    "tf.EmptyTensorList": _empty,
    "tf.TensorListFromTensor": _from_tensor,
    "tf.TensorListReserve": _reserve,
}
_USERS: dict[str, Callable[[Operation, Emitter, Buffered], Results]] = {
    "tf.TensorListElementShape": _element_shape,
    "tf.TensorListGather": _gather,
    "tf.TensorListGetItem": _get,
    "tf.TensorListLength": _length,
    "tf.TensorListPopBack": _pop,
    "tf.TensorListPushBack": _push,
    "tf.TensorListScatterIntoExistingList": _scatter,
    "tf.TensorListSetItem": _set,
    "tf.TensorListStack": _stack,
}
LIST_OPS = (*_MAKERS, *_USERS)


def _fits_no_buffer(op: Operation) -> bool:
    if op.name in ("tf.EmptyTensorList", "tf.TensorListReserve"):
        return _item_sizes(op) is None
    return op.name.startswith("tf.TensorList") and op.name not in LIST_OPS


def decompose_lists(module: Operation, context: Context) -> None:
    for function in functions_in(module):
        is_written = function.find("tf.TensorListSetItem", "tf.TensorListPushBack")
        if is_written and any(map(_fits_no_buffer, function.walk())):
            # A list with constant indices needs no buffer.
            canonicalize(function, context, GreedyOptions(-1, patterns=(WRITTEN_LISTS,)))
    _Lists(module, context).run(entry_functions(module, LIST_OPS))


class _Lists(Walk[Buffered, Layouts]):
    """A buffer takes the place of its list among operands, arguments and results. The sizes come last."""

    noun = "tensor list"
    suffix = "tensorlist_decomposed"
    dropped_identities = ("tf.Identity", "tf.IdentityN", "tf.StopGradient")
    hides_public_callees = True

    def __init__(self, module: Operation, context: Context) -> None:
        super().__init__(module, context)
        self.rules = dict.fromkeys(_MAKERS, self._make) | dict.fromkeys(_USERS, self._use)

    def _make(self, op: Operation) -> None:
        self.replace(op, [_MAKERS[op.name](op, Emitter(op))])

    def _use(self, op: Operation) -> None:
        if any(self.held_by(op.operands[1:])):
            raise op.error("stores a tensor list in another")
        self.replace(op, _USERS[op.name](op, Emitter(op), self.first_operand(op)))

    def visit_other(self, op: Operation) -> None:
        lists = self.held_by(op.operands)
        if op.name not in ("tf.AddN", "tf.ZerosLike") or not any(lists):
            return super().visit_other(op)
        [layout] = _merged(op, [_layouts([each]) for each in lists])
        assert layout and lists[0]
        buffers, attrs = [each.buffer for each in lists if each], op.attrs.without("T", "_output_shapes")
        new = Builder.before(op).create(op.info, buffers, [layout.type], attrs)
        return self.replace(op, [Buffered(new.result, lists[0].size, layout.is_full)])

    def may_hold(self, type: Type) -> bool:
        return is_variant(type)

    def variant(self, passed: Sequence[Buffered | None]) -> Hashable:
        return _layouts(passed)

    def change_bodies(
        self, op: Operation, bodies: Sequence[Region], passed: Sequence[Buffered | None]
    ) -> Layouts:
        arguments = _layouts(passed)
        given = {body: self._change_body(body, arguments) for body in dict.fromkeys(bodies)}
        exits = [given[body] for body in giving_bodies(op, bodies)]
        if op.name not in LOOPS:
            return _merged(op, exits)
        if _merged(op, [arguments, *exits]) != arguments:
            raise op.error("starts with a fixed-size tensor list, and goes on with one that is not")
        return arguments

    def _change_body(self, body: Region, layouts: Layouts) -> Layouts:
        entry, ends = body.blocks[0], exits_of(body)
        lists = [(old, layout) for old, layout in zip(entry.arguments, layouts, strict=False) if layout]
        if lists:
            retyped = [swap_argument(old, layout.type) for old, layout in lists]
            edit_body(body, [*range(len(layouts)), *[SIZE_TYPE] * len(lists)], None, retyped)
            for (old, layout), size in zip(lists, entry.arguments[len(layouts) :], strict=True):
                self.held[old] = Buffered(entry.arguments[old.index], size, layout.is_full)
        self.walk(body)
        assert body.op is not None
        given = _merged(body.op, [_layouts(self.held_by(end.operands)) for end in ends])
        if any(given):
            if len(ends) > 1:
                raise body.op.error("returns a tensor list from more than one block")
            edit_body(body, None, self._spread(ends[0]), ends[0].operands)
        return given

    def _spread(self, op: Operation) -> list[int | Value]:
        """Put buffers among the operands. Returns those with the sizes that are to follow."""
        lists = self.held_by(op.operands)
        for index, each in enumerate(lists):
            if each:
                op.set_operand(index, each.buffer)
        return [*range(len(lists)), *[each.size for each in lists if each]]

    def change_op(self, op: Operation, passed: Sequence[Buffered | None], outcome: Layouts) -> None:
        if not any(passed) and not any(outcome):
            return
        lists = [(old, layout) for old, layout in zip(op.results, outcome, strict=False) if layout]
        count, buffers = len(op.results), [swap_result(op, old.index, layout.type) for old, layout in lists]
        op.attrs = op.attrs.without("T", "Tin", "Tout", "output_shapes")
        edit_op(op, self._spread(op), [*range(count), *[SIZE_TYPE] * len(lists)])
        for (old, layout), buffer, size in zip(lists, buffers, op.results[count:], strict=True):
            self.held[old] = Buffered(buffer, size, layout.is_full)


def _layouts(lists: Sequence[Buffered | None]) -> Layouts:
    return tuple([each and each.layout for each in lists])


def _merged(op: Operation, alternatives: Sequence[Layouts]) -> Layouts:
    """What holds whichever of these `op` gives."""
    merged = []
    for layouts in zip(*alternatives, strict=False):
        if len({layout and layout.type for layout in layouts}) > 1:
            raise op.error(
                "joins tensor lists that differ in capacity or element shape, or are not all known"
            )
        is_full = all(layout and layout.is_full for layout in layouts)
        merged.append(layouts[0] and layouts[0]._replace(is_full=is_full))
    return tuple(merged)
