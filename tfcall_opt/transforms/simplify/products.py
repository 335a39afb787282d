"""Convolutions and matrix products with constant weights, and which axes of the result those decide."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.layout import layout_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import F32, F64
from tfcall_opt.rewrite.folding import dense_constant

# The rank of each convolution's weights and result, and the axis of the weights with the result's channels.
_CONVOLUTIONS = {
    "tf.Conv2D": (4, (3,)),
    "tf.Conv3D": (5, (4,)),
    "tf.Conv2DBackpropInput": (4, (2,)),
    "tf.Conv3DBackpropInputV2": (5, (3,)),
    "tf.DepthwiseConv2dNative": (4, (2, 3)),
}
# The attribute that transposes the right side.
_MATRIX_PRODUCTS = {
    "tf.MatMul": "transpose_b",
    "tf.BatchMatMul": "adj_y",
    "tf.BatchMatMulV2": "adj_y",
    "tf.BatchMatMulV3": "adj_y",
}


class Product(NamedTuple):
    op: Operation
    operand: int  # the index of the weights
    weights: DenseAttr
    # For axes of the result, counted from its end: the axes of the weights that they run along.
    sources: dict[int, tuple[int, ...]]
    least_rank: int
    channel_axis: int = -1

    @property
    def sizes(self) -> dict[int, int]:
        """The size of each axis in `sources`."""
        shape = self.weights.type.sizes or ()
        return {axis: int(numpy.prod([shape[at] for at in axes])) for axis, axes in self.sources.items()}

    def on_weights(self, factor: numpy.ndarray[Any, Any]) -> numpy.ndarray[Any, Any]:
        """A factor that broadcasts against the result, as one that broadcasts against the weights."""
        shape = self.weights.type.sizes or ()
        varying = [axis for axis in range(-factor.ndim, 0) if factor.shape[axis] != 1]
        order = sorted(range(len(varying)), key=lambda index: self.sources[varying[index]])
        covered = {at for axis in varying for at in self.sources[axis]}
        wanted = [size if at in covered else 1 for at, size in enumerate(shape)]
        return factor.squeeze().transpose(order).reshape(wanted)


def product_of(op: Operation) -> Product | None:
    name = op.name
    if name not in _CONVOLUTIONS and name not in _MATRIX_PRODUCTS and name != "tf.Einsum":
        return None
    index = 0 if name == "tf.Einsum" and dense_constant(op.operands[-1]) is None else 1
    weights = dense_constant(op.operands[index]) if len(op.operands) > 1 else None
    if weights is None or weights.type.element not in (F32, F64):
        return None
    rank = len(weights.type.sizes or ())
    if name in _CONVOLUTIONS:
        wanted, axes = _CONVOLUTIONS[name]
        if rank != wanted or (layout := layout_of(op)) is None:
            return None
        channels = layout.channel_axis(rank) - rank
        return Product(op, index, weights, {channels: axes}, rank, channels)
    if name in _MATRIX_PRODUCTS:
        columns = rank - 1 - op.attribute(_MATRIX_PRODUCTS[name])
        return Product(op, index, weights, {-1: (columns,)}, rank) if rank >= 2 else None
    return _einsum(op, index, weights)


def _einsum(op: Operation, index: int, weights: DenseAttr) -> Product | None:
    inputs, arrow, output = op.attribute("equation").partition("->")
    sides = inputs.split(",")
    if not arrow or len(sides) != 2 or len(op.operands) != 2:
        return None
    labels, last = sides[index], output.rpartition(".")[2]
    if "." in labels or not len({*labels}) == len(labels) == len(weights.type.sizes or ()):
        return None
    sources = {
        axis: (labels.index(label),)
        for axis, label in enumerate(last, -len(last))
        if label in labels and label not in sides[1 - index]
    }
    return Product(op, index, weights, {**sources}, len(output.replace(".", "")))
