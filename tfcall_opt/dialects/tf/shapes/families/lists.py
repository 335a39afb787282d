"""Tensor lists. The type of one has the shape that it checks items against, and `Items` what it holds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from tfcall_opt.dialects.tf.shapes.facts import Fact, Items, tensor_type
from tfcall_opt.dialects.tf.shapes.lattice import held_type, with_shape
from tfcall_opt.dialects.tf.shapes.signatures import signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    element_rule,
    rule,
    sure,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    Sizes,
    either_shape,
    equal_size,
    from_shape,
    product,
    within,
)
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.types import TensorType, element_of

signatures({"-> []": "TensorListLength"})


def _stated_shape(op: Site, index: int) -> Sizes | None:
    """An `element_shape` operand: -1 for a size that is left open, or in place of the whole shape."""
    shape = op.operands[index].shape
    if shape is None or len(shape) != 1 or not isinstance(shape[0], int):
        return None
    return tuple([UNKNOWN if size == -1 else size for size in op.integers(index)])


def _new_list(op: Site, shape_at: int, items: Items, dtype_at: int | None = None) -> Fact:
    """A size that is named, not known, bounds the items no less, but a type cannot say so."""
    held = held_type(op.op.result.type) if dtype_at is None else op.operands[dtype_at].type
    subtypes = () if held is None else (tensor_type(_stated_shape(op, shape_at), element_of(held)),)
    return Fact(TensorType((), TfType("variant", subtypes)), (), None, items)


def _changed_list(op: Site, items: Items) -> Fact:
    return Fact(with_shape(op.operands[0].type, ()), (), None, items)


def _items(op: Site) -> Items:
    return op.operands[0].items or Items()


def _allowed(op: Site) -> Sizes | None:
    held = held_type(op.operands[0].type)
    return None if held is None else from_shape(held.shape)


def _item_shape(op: Site, shape_at: int) -> Sizes | None:
    """An item that was never stored reads as zeros: of the stated shape, or else of that of the others."""
    allowed, stated = _allowed(op), _stated_shape(op, shape_at)
    shapes = [*_items(op).stored]
    if not shapes or not _leaves_a_size_open(op, shape_at, shapes[0]):
        shapes.append(stated)
    shapes = [within(shape, allowed) for shape in shapes]
    return reduce(either_shape, shapes)


def _leaves_a_size_open(op: Site, shape_at: int, stored: Sizes | None) -> bool:
    """Whether the operand says no more than the stored items do, so that zeros get their shape."""
    if op.operands[shape_at].shape == ():
        return True
    sizes = op.operands[shape_at].elements
    return (
        sizes is not None
        and stored is not None
        and len(sizes) == len(stored)
        and all(a == -1 or (a == b and a is not UNKNOWN) for a, b in zip(sizes, stored, strict=True))
    )


@rule("EmptyTensorList")
def _empty(op: Site) -> Learned:
    return _new_list(op, 0, Items(0, ()))


@rule("TensorListReserve")
def _reserve(op: Site) -> Learned:
    return _new_list(op, 0, Items(op.integer(1), ()))


@rule("TensorListFromTensor")
def _from_tensor(op: Site) -> Learned:
    shape = op.operands[0].shape
    return _new_list(op, 1, Items(shape[0], (shape[1:],)) if shape else Items(), dtype_at=0)


@rule("TensorListScatter TensorListScatterV2")
def _scatter(op: Site) -> Learned:
    """These do not check their items against the stated shape."""
    shape = op.operands[0].shape
    return Fact(TensorType((), TfType("variant")), (), None, Items(UNKNOWN, (shape and shape[1:],)))


@rule("TensorListSetItem")
def _set_item(op: Site) -> Learned:
    items = _items(op).with_item(op.operands[2].shape)
    return _changed_list(
        op, items._replace(length=UNKNOWN) if op.attribute("resize_if_index_out_of_bounds") else items
    )


@rule("TensorListPushBack")
def _push(op: Site) -> Learned:
    items = _items(op).with_item(op.operands[1].shape)
    return _changed_list(op, items._replace(length=items.length + 1))


@rule("TensorListScatterIntoExistingList")
def _scatter_into(op: Site) -> Learned:
    shape = op.operands[1].shape
    return _changed_list(op, _items(op).with_item(shape and shape[1:])._replace(length=UNKNOWN))


@rule("TensorListResize")
def _resize(op: Site) -> Learned:
    return _changed_list(op, _items(op)._replace(length=op.integer(1)))


@rule("TensorListPopBack")
def _pop(op: Site) -> list[Learned]:
    items = _items(op)
    return [_changed_list(op, items._replace(length=items.length - 1)), _item_shape(op, 1)]


@rule("TensorListGetItem")
def _get_item(op: Site) -> Learned:
    return _item_shape(op, 2)


def _stacked_shape(op: Site, shape_at: int) -> Sizes:
    """Unlike a single item, a stack always has the stated shape."""
    return sure(within(_item_shape(op, shape_at), _stated_shape(op, shape_at)))


@rule("TensorListStack")
def _stack(op: Site) -> Learned:
    stated = op.attribute("num_elements")
    return (equal_size(_items(op).length, UNKNOWN if stated < 0 else stated), *_stacked_shape(op, 1))


@rule("TensorListGather")
def _gather(op: Site) -> Learned:
    indices = op.operands[1].shape
    return (UNKNOWN if indices is None else product(indices), *_stacked_shape(op, 2))


@rule("TensorListConcatV2")
def _concat(op: Site) -> list[Learned]:
    shape = within(_allowed(op), _stated_shape(op, 1))
    return [(UNKNOWN, *shape[1:]) if shape else None, (_items(op).length,)]


@rule("TensorListSplit")
def _split(op: Site) -> Learned:
    shape = op.operands[0].shape
    items = Items(op.shape(2, 1)[0], ((UNKNOWN, *shape[1:]) if shape else None,))
    return Fact(TensorType((), TfType("variant")), (), None, items)


@element_rule("TensorListLength")
def _length(op: Site, shape: Sequence[int]) -> Sizes:
    return (_items(op).length,)
