"""Tensor lists as buffers, with a row for each item.

A list stays a value of its own: `tf.TensorListFromTensor` of its buffer. Once all its users are converted,
that op is unused. A list that nothing was written to is blank, since its items' sizes may not be told yet.
"""

from __future__ import annotations

from tfcall_opt.dialects.tf.shapes.lattice import held_type
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import Type, element_of
from tfcall_opt.lowering.stablehlo.formulas import Dim, Dims, maximum
from tfcall_opt.lowering.stablehlo.operators import Hlo, complaint_about, lower
from tfcall_opt.lowering.stablehlo.rules.indexing import scatter, take
from tfcall_opt.rewrite.expressions import CannotError, need

_BUFFERED, _RESERVED, _EMPTY = "tf.TensorListFromTensor", "tf.TensorListReserve", "tf.EmptyTensorList"
LIST_MAKERS = (_BUFFERED, _RESERVED, _EMPTY)
_UNTOLD = "nothing tells the shape of its list's items"
_GROWS = "it may make its list longer, by an index that depends on data"
# The shape and the dtype of a list's items.
Item = tuple[Dims, Type]


def is_list(x: Value) -> bool:
    return x.op is not None and x.op.name in LIST_MAKERS


def is_blank(x: Value) -> bool:
    return x.op is not None and x.op.name in (_RESERVED, _EMPTY)


def listed(hlo: Hlo, buffer: Value, type: Type) -> Value:
    return hlo.tf.TensorListFromTensor(buffer, hlo.constant(-1, "int32"), types=[type])


def buffer_of(hlo: Hlo, items: Value, item: Item | None = None) -> Value:
    """A blank list gives zeros, for items of this form."""
    need(is_list(items), "its list is not one that became a buffer")
    assert items.op is not None
    if not is_blank(items):
        hlo.shape(items.op.operands[0])
        return items.op.operands[0]
    dims, element = item or _stated_item(hlo, items)
    return hlo.filled([_length(hlo, items), *dims], 0, element)


def _length(hlo: Hlo, items: Value) -> Dim:
    if items.op is None or not is_blank(items):
        return hlo.shape(buffer_of(hlo, items))[0]
    return hlo.dim(items.op.operands[1], "list's length") if items.op.name == _RESERVED else 0


def _stated_item(hlo: Hlo, items: Value, *shapes: Value) -> Item:
    """By the type of a blank list, the shape that it was made with, and these."""
    assert items.op is not None
    held = need(held_type(items.type), _UNTOLD)
    need(not (complaint := complaint_about(held)), complaint)
    rows = [hlo.entries(x, "items' shape") for x in (items.op.operands[0], *shapes) if x.type.shape != ()]
    rows += [] if held.shape is None else [[*held.shape]]
    need(len({*map(len, rows)}) == 1, _UNTOLD)
    dims = [next((dim for dim in sizes if dim not in (None, -1)), None) for sizes in zip(*rows, strict=True)]
    return tuple([need(dim, _UNTOLD) for dim in dims]), held.element


def _read(hlo: Hlo, items: Value, shape: Value) -> Value:
    return buffer_of(hlo, items, _stated_item(hlo, items, shape) if is_blank(items) else None)


def _written(hlo: Hlo, items: Value, dims: Dims, element: Type) -> Value:
    """The buffer, if items of this form fit into it."""
    buffer = buffer_of(hlo, items, (dims, element))
    is_fit = hlo.measures.are_alike(hlo.shape(buffer)[1:], dims) and element_of(buffer.type) is element
    need(is_fit, "its list holds items of different shapes")
    return buffer


def resized(hlo: Hlo, buffer: Value, count: Dim) -> Value:
    return hlo.pad(buffer, 0, {0: (0, count - hlo.shape(buffer)[0])})


def _rows(hlo: Hlo, x: Value, count: Dim, buffer: Value) -> Value:
    """In the buffer's own terms, so that refinement rejects inputs for which the two differ after all."""
    return hlo.reshape(x, [count, *hlo.shape(buffer)[1:]])


@lower("TensorListLength")
def length(hlo: Hlo, items: Value) -> Value:
    return hlo.index(_length(hlo, items))


@lower("TensorListGetItem")
def read_item(hlo: Hlo, items: Value, index: Value, shape: Value) -> Value:
    buffer = _read(hlo, items, shape)
    dims = hlo.shape(buffer)[1:]
    return hlo.reshape(hlo.window(buffer, [index, *[0] * len(dims)], [1, *dims]), dims)


@lower("TensorListSetItem")
def write_item(
    hlo: Hlo, items: Value, index: Value, item: Value, *, resize_if_index_out_of_bounds: bool
) -> Value:
    buffer = _written(hlo, items, *hlo.form(item))
    if resize_if_index_out_of_bounds:
        [known] = hlo.entries(index, "index")
        end = need(hlo.measures.ends.get(index) if known is None else known + 1, _GROWS)
        buffer = resized(hlo, buffer, maximum(hlo.shape(buffer)[0], end))
    return listed(
        hlo, hlo.update(buffer, _rows(hlo, item, 1, buffer), [index, *[0] * hlo.rank(item)]), hlo.type
    )


@lower("TensorListStack")
def stack(hlo: Hlo, items: Value, shape: Value) -> Value:
    return _read(hlo, items, shape)


@lower("TensorListGather")
def read_items(hlo: Hlo, items: Value, indices: Value, shape: Value) -> Value:
    return take(hlo, _read(hlo, items, shape), indices, 0)


def _scattered(hlo: Hlo, buffer: Value, rows: Value, indices: Value, count: Dim) -> Value:
    """TensorFlow makes the list as long as its largest index asks for."""
    if indices.op is not None and indices.op.name in ("stablehlo.iota", "stablehlo.dynamic_iota"):
        count = maximum(count, hlo.shape(indices)[0])
    else:
        for index in hlo.entries(indices, "index"):
            count = maximum(count, need(index, _GROWS) + 1)
    column = hlo.reshape(indices, [*hlo.shape(indices), 1])
    return listed(hlo, scatter(hlo, resized(hlo, buffer, count), column, rows, ""), hlo.type)


@lower("TensorListScatterIntoExistingList")
def write_items(hlo: Hlo, items: Value, rows: Value, indices: Value) -> Value:
    buffer = _written(hlo, items, hlo.shape(rows)[1:], element_of(rows.type))
    return _scattered(
        hlo, buffer, _rows(hlo, rows, hlo.shape(rows)[0], buffer), indices, hlo.shape(buffer)[0]
    )


@lower("TensorListScatter TensorListScatterV2")
def of_items(hlo: Hlo, rows: Value, indices: Value, shape: Value, *count: Value) -> Value:
    dims, element = hlo.form(rows)
    least = maximum(hlo.dim(count[0], "list's length"), 0) if count else 0
    return _scattered(hlo, hlo.filled([0, *dims[1:]], 0, element), rows, indices, least)


@lower("TensorListConcatV2")
def joined(hlo: Hlo, items: Value, shape: Value, leading: Value) -> list[Value]:
    buffer = _read(hlo, items, shape)
    need(hlo.rank(buffer) > 1, "its items are scalars")
    count, size, *rest = hlo.shape(buffer)
    lengths = hlo.filled([count], size, element_of(hlo.source.results[1].type))
    return [hlo.reshape(buffer, [count * size, *rest]), lengths]


@lower("TensorListSplit")
def parted(hlo: Hlo, x: Value, shape: Value, lengths: Value) -> Value:
    sizes = hlo.dims(lengths, "length of an item")
    need(len({*sizes}) == 1, "its list holds items of different shapes")
    return listed(hlo, hlo.reshape(x, [len(sizes), sizes[0], *hlo.shape(x)[1:]]), hlo.type)


@lower("TensorListResize")
def resize(hlo: Hlo, items: Value, count: Value) -> Value:
    return listed(hlo, resized(hlo, buffer_of(hlo, items), hlo.dim(count, "list's length")), hlo.type)


@lower("TensorListPushBack")
def push(hlo: Hlo, items: Value, item: Value) -> Value:
    buffer = _written(hlo, items, *hlo.form(item))
    return listed(hlo, hlo.concatenate([buffer, _rows(hlo, item, 1, buffer)], 0), hlo.type)


@lower("TensorListPopBack")
def pop(hlo: Hlo, items: Value, shape: Value) -> list[Value]:
    buffer = _read(hlo, items, shape)
    count, *dims = hlo.shape(buffer)
    if count == 0:
        raise CannotError("its list is empty")
    rest, last = (hlo.slice(buffer, {0: ends}) for ends in ((0, count - 1), (count - 1, count)))
    return [listed(hlo, rest, hlo.type), hlo.reshape(last, dims)]
