"""Tensor lists as sequences, where they could not become plain tensors.

An unset item is zeros. While its shape is unknown, it is an empty tensor of a rank that no real one has.
"""

from __future__ import annotations

from tfcall_opt.dialects.tf.shapes.lattice import held_type
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import I64, TensorType, Type, element_of
from tfcall_opt.lowering.onnx.extents import filled, index_scalar, index_vector, scalar, size, vector
from tfcall_opt.lowering.onnx.operators import Onnx, lower
from tfcall_opt.lowering.onnx.subgraphs import chosen, gathered, repeated
from tfcall_opt.rewrite.expressions import need

_GAP = [0] * 16


def _item_type(items: Type) -> TensorType:
    held = held_type(items)
    return need(held if held and held.dtype_name() else None, "its items are not tensors of a known dtype")


def _zeros(onnx: Onnx, items: Type, shape: Value) -> Value:
    dtype = _item_type(items).dtype
    zeros = filled(onnx, shape, onnx.constant(b"" if dtype.hasobject else 0, dtype))
    if zeros.op and not zeros.op.info.is_constant:
        zeros.type = _item_type(items)
    return zeros


def _empty(onnx: Onnx, type: Type) -> Value:
    onnx.need_tensors_of(_item_type(type))
    return onnx.SequenceEmpty(dtype=element_of(_item_type(type)), types=[type])


def _at(onnx: Onnx, items: Value, index: Value | int) -> Value:
    return onnx.SequenceAt(items, index, types=[_item_type(items.type)])


def _inserted(onnx: Onnx, items: Value, item: Value, index: Value | None = None) -> Value:
    return onnx.SequenceInsert(items, onnx.cast(item, _item_type(items.type)), index, types=[items.type])


def _erased(onnx: Onnx, items: Value, index: Value | None = None) -> Value:
    return onnx.SequenceErase(items, index, types=[items.type])


def _length(onnx: Onnx, items: Value) -> Value:
    _item_type(items.type)
    return onnx.SequenceLength(items)


def _is_gap(onnx: Onnx, item: Value) -> Value:
    return onnx.GreaterOrEqual(onnx.Size(onnx.Shape(item)), len(_GAP))


def _completed(onnx: Onnx, items: Value, stated: Value) -> Value:
    """Unset items take the shape of the others, or else the one that is stated."""
    if onnx.source not in onnx.settings.gapped:
        return items
    count, sizes = _length(onnx, items), TensorType((None,), I64)

    def widen(body: Onnx, at: Value, shape: Value) -> Value:
        item = _at(body, items, at)
        return chosen(body, _is_gap(body, item), lambda _: shape, lambda side: side.Shape(item), sizes)

    def append(body: Onnx, at: Value, done: Value) -> Value:
        item = _at(body, items, at)
        test = _is_gap(body, item)
        whole = chosen(body, test, lambda side: _zeros(side, items.type, shape), lambda _: item, item.type)
        return _inserted(body, done, whole)

    shape = repeated(onnx, count, onnx.Identity(index_vector(onnx, stated), types=[sizes]), widen)
    return repeated(onnx, count, _empty(onnx, items.type), append)


def _grown(onnx: Onnx, items: Value, count: Value) -> Value:
    gap = _zeros(onnx, items.type, vector(onnx, *_GAP))
    missing = onnx.Sub(count, _length(onnx, items))
    return repeated(onnx, missing, items, lambda body, _, longer: _inserted(body, longer, gap))


@lower("EmptyTensorList")
def empty(onnx: Onnx, shape: Value, limit: Value) -> Value:
    return _empty(onnx, onnx.type)


@lower("TensorListReserve")
def reserve(onnx: Onnx, shape: Value, count: Value) -> Value:
    sizes, known = index_vector(onnx, shape), onnx.integers(shape)
    if known is None:
        is_open = onnx.cast(onnx.Less(onnx.ReduceMin(vector(onnx, sizes, 0)), 0), I64)
        marks = filled(onnx, onnx.Mul(is_open, len(_GAP)), onnx.constant(0, "int64"))
        sizes = vector(onnx, onnx.Max(sizes, 0), marks)
    elif min(known, default=0) < 0:
        sizes = vector(onnx, *_GAP)
    item, rounds = _zeros(onnx, onnx.type, sizes), index_scalar(onnx, count)
    return repeated(
        onnx, rounds, _empty(onnx, onnx.type), lambda body, _, items: _inserted(body, items, item)
    )


@lower("TensorListFromTensor")
def from_tensor(onnx: Onnx, x: Value, shape: Value) -> Value:
    return onnx.SplitToSequence(onnx.cast(x, _item_type(onnx.type)), keepdims=False, types=[onnx.type])


@lower("TensorListSplit")
def split(onnx: Onnx, x: Value, shape: Value, lengths: Value) -> Value:
    """The runtime's own op fails on some empty pieces."""
    ends = onnx.CumSum(lengths, 0)
    starts = onnx.Sub(ends, lengths)

    def append(body: Onnx, at: Value, items: Value) -> Value:
        here = body.Unsqueeze(at, [0])
        return _inserted(body, items, body.Slice(x, body.Gather(starts, here), body.Gather(ends, here), [0]))

    return repeated(onnx, onnx.Size(lengths), _empty(onnx, onnx.type), append)


@lower("TensorListLength")
def length(onnx: Onnx, items: Value) -> Value:
    return onnx.cast(_length(onnx, items), onnx.type)


@lower("TensorListGetItem")
def get(onnx: Onnx, items: Value, index: Value, shape: Value) -> Value:
    return onnx.cast(_read(onnx, items, index, shape), onnx.type)


def _read(onnx: Onnx, items: Value, index: Value | int, shape: Value) -> Value:
    item = _at(onnx, items, index)
    if onnx.source not in onnx.settings.gapped:
        return item
    test = _is_gap(onnx, item)
    return chosen(
        onnx, test, lambda side: _at(side, _completed(side, items, shape), index), lambda _: item, item.type
    )


@lower("TensorListSetItem")
def put(onnx: Onnx, items: Value, index: Value, item: Value, *, resize_if_index_out_of_bounds: bool) -> Value:
    if resize_if_index_out_of_bounds:
        items = _grown(onnx, items, onnx.Add(index_scalar(onnx, index), 1))
    return _inserted(onnx, _erased(onnx, items, index), item, index)


@lower("TensorListPushBack")
def push(onnx: Onnx, items: Value, item: Value) -> Value:
    return _inserted(onnx, items, item)


@lower("TensorListPopBack")
def pop(onnx: Onnx, items: Value, shape: Value) -> list[Value]:
    return [_erased(onnx, items), onnx.cast(_read(onnx, items, -1, shape), onnx.source.results[1])]


@lower("TensorListResize")
def resize(onnx: Onnx, items: Value, count: Value) -> Value:
    wanted = index_scalar(onnx, count)
    spare = onnx.Sub(_length(onnx, items), wanted)
    return repeated(onnx, spare, _grown(onnx, items, wanted), lambda body, _, rest: _erased(body, rest))


def _joined(onnx: Onnx, items: Value, sizes: Value, is_stacked: bool) -> Value:
    """ONNX joins no empty sequence."""
    type, result = _item_type(items.type), onnx.source.results[0]
    rest = result.type.shape[1:] if result.type.shape else (None,)

    def nothing(side: Onnx) -> Value:
        if None not in rest:
            return _zeros(side, items.type, vector(side, 0, *[size or 0 for size in rest]))
        return _zeros(side, items.type, vector(side, 0, side.Max(sizes, 0)))

    def something(side: Onnx) -> Value:
        return side.ConcatFromSequence(items, axis=0, new_axis=is_stacked, types=[type])

    return onnx.cast(chosen(onnx, onnx.cast(_length(onnx, items), "bool"), something, nothing, type), result)


@lower("TensorListStack")
def stack(onnx: Onnx, items: Value, shape: Value) -> Value:
    return _joined(onnx, _completed(onnx, items, shape), index_vector(onnx, shape), True)


@lower("TensorListGather")
def gather(onnx: Onnx, items: Value, indices: Value, shape: Value) -> Value:
    whole, flat = _completed(onnx, items, shape), index_vector(onnx, indices)
    picked = repeated(
        *(onnx, onnx.Size(flat), _empty(onnx, items.type)),
        lambda body, at, done: _inserted(body, done, _at(body, whole, body.Gather(flat, at))),
    )
    return _joined(onnx, picked, index_vector(onnx, shape), True)


@lower("TensorListConcat TensorListConcatV2")
def concatenate(
    onnx: Onnx, items: Value, shape: Value | None = None, leading: Value | None = None
) -> list[Value]:
    need(leading is None or leading.type.shape == (0,), "it states the lengths of unset items")
    if shape is None:
        stated = onnx.source.attribute("element_shape")
        shape = onnx.constant([-1 if size is None else size for size in stated or [None]], "int64")
    whole, sizes = _completed(onnx, items, shape), index_vector(onnx, shape)
    rest = onnx.Slice(sizes, [1], onnx.Shape(sizes))
    lengths = gathered(
        onnx, _length(onnx, whole), lambda body, at: scalar(body, size(body, _at(body, whole, at), 0))
    )
    return [_joined(onnx, whole, rest, False), lengths]


@lower("TensorListScatter TensorListScatterV2")
def scatter(onnx: Onnx, x: Value, indices: Value, shape: Value, count: Value | None = None) -> Value:
    items = _empty(onnx, onnx.type)
    return scatter_into(onnx, _grown(onnx, items, index_scalar(onnx, count)) if count else items, x, indices)


@lower("TensorListScatterIntoExistingList")
def scatter_into(onnx: Onnx, items: Value, x: Value, indices: Value) -> Value:
    flat = index_vector(onnx, indices)
    needed = onnx.Add(onnx.ReduceMax(vector(onnx, flat, -1), keepdims=False), 1)

    def write(body: Onnx, at: Value, done: Value) -> Value:
        index = body.Gather(flat, at)
        return _inserted(body, _erased(body, done, index), body.Gather(x, at), index)

    return repeated(onnx, onnx.Size(flat), _grown(onnx, items, needed), write)
