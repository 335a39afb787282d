"""How onnx ops work on data whose axes are held in another order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tfcall_opt.dialects.onnx.ops import operator_of
from tfcall_opt.dialects.tf.shapes.lattice import with_shape
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.lowering.layout import Following, Order, inverse
from tfcall_opt.lowering.onnx.operators import Onnx, Settings

_ELEMENTWISE = """Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr
    BitwiseXor Cast Ceil Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid
    HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Min Mod Mul Neg Not Or PRelu Pow Reciprocal Relu
    Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Tan Tanh Where Xor"""
Follower = Callable[[Onnx, Operation, Order], Following | None]
_FOLLOWERS: dict[str, Follower] = {}
_ALL_DATA = {f"onnx.{name}" for name in (*_ELEMENTWISE.split(), "Concat")}


class OnnxLayout:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def permutation(self, op: Operation) -> Order | None:
        return tuple(op.attribute("perm")) if op.name == "onnx.Transpose" else None

    def data(self, op: Operation) -> Sequence[int]:
        if op.name in _ALL_DATA:
            return range(len(op.operands))
        return [0] if op.name in _FOLLOWERS or op.name == "onnx.Transpose" else []

    def follow(self, op: Operation, order: Order) -> Following | None:
        return _FOLLOWERS[op.name](Onnx.at(op, self._settings), op, order)

    def transposed(self, x: Value, order: Order, before: Operation) -> Value:
        onnx, rank = Onnx.at(before, self._settings), len(order if x.type.shape is None else x.type.shape)
        return onnx.transposed(onnx.unsqueezed(x, range(len(order) - rank)), order)


def _follows(names: str) -> Callable[[Follower], Follower]:
    def register(follower: Follower) -> Follower:
        _FOLLOWERS.update({f"onnx.{name}": follower for name in names.split()})
        return follower

    return register


def _changed(onnx: Onnx, op: Operation, order: Order, **changes: Any) -> Following:
    """The same op, with some attributes or inputs changed. A function gives its change when needed."""

    def build(operands: list[Value]) -> list[Value]:
        shapes = [result.type.shape for result in op.results]
        types = [
            with_shape(type, shape and tuple([shape[axis] for axis in inverse(order)]))
            for type, shape in zip(op.result_types, shapes, strict=True)
        ]
        stated = {name: change() if callable(change) else change for name, change in changes.items()}
        return onnx.op(operator_of(op), *operands, types=types, **{**op.attributes(), **stated})

    return Following(order, build)


def _without(order: Order, axes: Sequence[int]) -> Order:
    """That of a result that lacks these axes."""
    dropped = {order[axis] for axis in axes}
    return inverse(inverse([at for at in order if at not in dropped]))


@_follows(_ELEMENTWISE)
def _elementwise(onnx: Onnx, op: Operation, order: Order) -> Following:
    return _changed(onnx, op, order)


@_follows("Concat Split CumSum")
def _along_axis(onnx: Onnx, op: Operation, order: Order) -> Following | None:
    axis = onnx.given(op, "axis") or 0
    return _changed(onnx, op, order, axis=order[axis]) if isinstance(axis, int) else None


@_follows("Gather ArgMax ArgMin")
def _picking(onnx: Onnx, op: Operation, order: Order) -> Following | None:
    axis, shape = op.attribute("axis", 0), op.result.type.shape
    if shape is None or len(shape) > len(order):
        return None
    return _changed(
        onnx, op, order if len(shape) == len(order) else _without(order, [axis]), axis=order[axis]
    )


@_follows("ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Squeeze Slice")
def _over_axes(onnx: Onnx, op: Operation, order: Order) -> Following | None:
    axes = onnx.given(op, "axes")
    if not isinstance(axes, list) or not axes:
        return None
    is_kept = op.name != "onnx.Squeeze" and op.attribute("keepdims", True)
    return _changed(
        onnx, op, order if is_kept else _without(order, axes), axes=[order[axis] for axis in axes]
    )


@_follows("Unsqueeze")
def _with_new_axes(onnx: Onnx, op: Operation, order: Order) -> Following | None:
    """A new axis is held beside a neighbour, other than the batch, which is where a convolution wants it."""
    if not isinstance(axes := onnx.given(op, "axes"), list):
        return None
    places: list[float] = [*order]
    new = sorted(axis % (len(order) + len(axes)) for axis in axes)
    for axis in new:
        places.insert(axis, places[axis - 1] + 0.01 if axis > 1 else places[axis] - 0.01)
    grown = inverse(sorted(range(len(places)), key=places.__getitem__))
    return _changed(onnx, op, grown, axes=sorted(grown[axis] for axis in new))


@_follows("Pad Tile")
def _per_axis(onnx: Onnx, op: Operation, order: Order) -> Following:
    name, sources = "pads" if op.name == "onnx.Pad" else "repeats", [*inverse(order)]
    sources += [len(order) + axis for axis in sources if name == "pads"]

    def reordered() -> Value | list[int]:
        given = onnx.given(op, name)
        return [given[at] for at in sources] if isinstance(given, list) else onnx.Gather(given, sources)

    return _changed(onnx, op, order, **{name: reordered})


@_follows("Shape")
def _shape(onnx: Onnx, op: Operation, order: Order) -> Following | None:
    axes = [*order[op.attribute("start") : op.attribute("end")]]
    if not axes:
        return None
    if axes == [*range(axes[0], axes[-1] + 1)]:
        return Following((0,), lambda held: [onnx.Shape(*held, start=axes[0], end=axes[-1] + 1)])
    return Following((0,), lambda held: [onnx.Gather(onnx.Shape(*held), axes)])


@_follows("Size")
def _size(onnx: Onnx, op: Operation, order: Order) -> Following:
    return _changed(onnx, op, ())
