"""ONNX Runtime has no complex tensors, so each becomes two real ones, also in a Fourier transform."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.dialects.tf.shapes.lattice import refined
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import ComplexType, TensorType, Type, element_of
from tfcall_opt.lowering.onnx.extents import Extent, combined, extents_of, positions, vector
from tfcall_opt.lowering.onnx.operators import Onnx, Settings
from tfcall_opt.rewrite.expressions import CannotError, discard_between, need, need_constant

# Up to this length, a product with a table of waves is faster than the runtime's transform.
_MOST_TABULATED = 512


class Parts(NamedTuple):
    real: Value
    imaginary: Value


# Takes `Parts` for each complex operand, and gives them for each complex result.
Splitter = Callable[..., Any]
SPLITTERS: dict[str, Splitter] = {}


def _splits(*names: str) -> Callable[[Splitter], Splitter]:
    def register(splitter: Splitter) -> Splitter:
        SPLITTERS.update({f"tf.{name}": splitter for name in " ".join(names).split()})
        return splitter

    return register


def is_complex(x: Value) -> bool:
    return isinstance(element_of(x.type), ComplexType)


def _part_type(type: Type) -> Type:
    element = element_of(type)
    return TensorType(type.shape, element.element) if isinstance(element, ComplexType) else type


def split_complex_numbers(function: Operation, settings: Settings) -> None:
    """The complex ops stay, with no use unless one of them has no rule."""
    parts: dict[Value, Parts] = {}
    for op in function.walk():
        if op.name not in SPLITTERS or not any(map(is_complex, (*op.operands, *op.results))):
            continue
        if any(is_complex(x) and x not in parts for x in op.operands):
            continue
        earlier = op.prev
        try:
            made = SPLITTERS[op.name](Onnx.at(op, settings), *[parts.get(x, x) for x in op.operands])
        except CannotError:
            discard_between(earlier, op)
            continue
        for result, new in zip(op.results, made if isinstance(made, list) else [made], strict=True):
            for value in new if isinstance(new, Parts) else [new]:
                value.type = refined(value.type, _part_type(result.type))
            if isinstance(new, Parts):
                parts[result] = new
            else:
                result.replace_uses(new)


@_splits("Const")
def _constant(onnx: Onnx) -> Parts:
    array = need_constant(onnx.source.result, "value")
    return Parts(onnx.tf.constant(array.real.copy()), onnx.tf.constant(array.imag.copy()))


@_splits("Complex")
def _joined(onnx: Onnx, real: Value, imaginary: Value) -> Parts:
    tf = onnx.tf
    if real.type.shape is not None and onnx.known_shape(real) == onnx.known_shape(imaginary):
        return Parts(real, imaginary)
    shape = tf.BroadcastArgs(tf.shape(real), tf.shape(imaginary))
    return Parts(tf.BroadcastTo(real, shape), tf.BroadcastTo(imaginary, shape))


@_splits("Cast")
def _cast(onnx: Onnx, x: Parts | Value) -> Parts | Value:
    tf, type = onnx.tf, _part_type(onnx.type)
    if isinstance(x, Value):
        return Parts(real := tf.cast(x, type), tf.ZerosLike(real))
    need(type.dtype != "bool", "")
    return (
        Parts(*[tf.cast(part, type) for part in x])
        if is_complex(onnx.source.result)
        else tf.cast(x.real, type)
    )


_splits("Real")(lambda onnx, x: x.real)
_splits("Imag")(lambda onnx, x: x.imaginary)
_splits("Angle")(lambda onnx, x: onnx.tf.Atan2(x.imaginary, x.real))
_splits("ComplexAbs")(lambda onnx, x: onnx.tf.Sqrt(_squared_length(onnx.tf, x)))
_splits("Conj")(lambda onnx, x: Parts(x.real, onnx.tf.Neg(x.imaginary)))
_splits("Square")(lambda onnx, x: _product(onnx, x, x))


def _squared_length(tf: Tf, x: Parts) -> Value:
    return tf.AddV2(tf.Square(x.real), tf.Square(x.imaginary))


def _same_op(onnx: Onnx, operands: Sequence[Value]) -> list[Value]:
    op = onnx.source
    types = [*map(_part_type, op.result_types)]
    return [*onnx.build.create(op.info, operands, types, op.attrs.without("T")).results]


@_splits(
    "Add AddN AddV2 BroadcastTo ConcatV2 Cumsum ExpandDims Fill GatherNd GatherV2 Identity Mean MirrorPad",
    "Neg Pack Pad PadV2 Reshape ReverseV2 Roll Select SelectV2 Slice Split SplitV Squeeze StridedSlice Sub",
    "Sum Tile Transpose Unpack ZerosLike",
)
def _each_part(onnx: Onnx, *operands: Parts | Value) -> list[Parts]:
    sides = [_same_op(onnx, [x[side] if isinstance(x, Parts) else x for x in operands]) for side in (0, 1)]
    return [*map(Parts, *sides)]


@_splits("Shape Size Rank")
def _measured(onnx: Onnx, x: Parts) -> list[Value]:
    return _same_op(onnx, [x.real])


@_splits("Mul MatMul BatchMatMulV2 Einsum")
def _bilinear(onnx: Onnx, x: Parts, y: Parts) -> Parts:
    tf, op = onnx.tf, onnx.source
    x, y = (
        Parts(z.real, tf.Neg(z.imaginary)) if op.attribute(a) else z for z, a in ((x, "adj_x"), (y, "adj_y"))
    )
    return _multiplied(tf, x, y, lambda *sides: _same_op(onnx, sides)[0])


def _multiplied(tf: Tf, x: Parts, y: Parts, times: Callable[[Value, Value], Value]) -> Parts:
    real = tf.Sub(times(x.real, y.real), times(x.imaginary, y.imaginary))
    return Parts(real, tf.AddV2(times(x.real, y.imaginary), times(x.imaginary, y.real)))


def _product(onnx: Onnx, x: Parts, y: Parts) -> Parts:
    return _multiplied(onnx.tf, x, y, onnx.tf.Mul)


@_splits("Div RealDiv")
def _quotient(onnx: Onnx, x: Parts, y: Parts) -> Parts:
    """The divisor is first scaled to about one, so that its square does not overflow."""
    tf = onnx.tf
    scale = tf.Maximum(tf.Abs(y.real), tf.Abs(y.imaginary))
    unit = Parts(tf.RealDiv(y.real, scale), tf.RealDiv(tf.Neg(y.imaginary), scale))
    divisor = tf.Mul(_squared_length(tf, unit), scale)
    return Parts(*[tf.RealDiv(part, divisor) for part in _product(onnx, x, unit)])


@_splits("Exp")
def _power(onnx: Onnx, x: Parts) -> Parts:
    tf = onnx.tf
    length = tf.Exp(x.real)
    return Parts(tf.Mul(length, tf.Cos(x.imaginary)), tf.Mul(length, tf.Sin(x.imaginary)))


@_splits(*[f"{form}FFT{rank}" for form in ("", "I", "R", "IR") for rank in ("", "2D", "3D")])
def _fourier(onnx: Onnx, x: Parts | Value, wanted: Value | None = None) -> Parts | Value:
    """One axis at a time. What lies beyond the lengths is cut off."""
    form, rank = re.split("FFT", onnx.source.name.removeprefix("tf."))
    axes, is_inverse = range(-int(rank[:1] or 1), 0), "I" in form
    if wanted is None:
        sizes = (x if isinstance(x, Value) else x.real).type.shape or [None] * len(axes)
        for axis in axes:
            x = _transformed(onnx, x, axis, sizes[axis], is_inverse)
        return x
    *outer, length = extents_of(onnx, wanted, len(axes))
    half = combined(onnx, "Add", combined(onnx, "Div", length, 2), 1)

    def cut(part: Value) -> Value:
        ends = [*outer, half if is_inverse else length]
        is_whole = [*(part.type.shape or ())[-len(axes) :]] == ends
        return part if is_whole else onnx.Slice(part, [0] * len(axes), vector(onnx, *ends), [*axes])

    parts = _from_real(onnx, cut(x), length) if isinstance(x, Value) else Parts(*map(cut, x))
    for axis, size in zip(axes, outer, strict=False):
        parts = _transformed(onnx, parts, axis, size, is_inverse)
    return _to_real(onnx, parts, length) if is_inverse else parts


def _transformed(
    onnx: Onnx, x: Parts | Value, axis: int, length: Extent | None, is_inverse: bool, is_half: bool = False
) -> Parts:
    """Unless the length is a power of two, the runtime's float32 loses four digits."""
    parts = [x] if isinstance(x, Value) else [*x]
    joined = onnx.Concat(*[onnx.Unsqueeze(part, [0, -1]) for part in parts], axis=-1)
    if not isinstance(length, int) or length & (length - 1):
        joined = onnx.cast(joined, "float64")
    result = onnx.cast(onnx.DFT(joined, axis=axis - 1, inverse=is_inverse, onesided=is_half), parts[0])
    return Parts(*[onnx.Gather(onnx.Squeeze(result, [0]), side, axis=-1) for side in (0, 1)])


def _waves(length: Extent) -> numpy.ndarray[Any, Any] | None:
    """For each step of time, a row of the frequencies up to the middle one."""
    if not isinstance(length, int) or not 0 < length <= _MOST_TABULATED:
        return None
    return numpy.fft.rfft(numpy.eye(length))


def _from_real(onnx: Onnx, x: Value, length: Extent) -> Parts:
    if (waves := _waves(length)) is None:
        return _transformed(onnx, x, -1, length, False, is_half=True)
    return Parts(onnx.MatMul(x, waves.real), onnx.MatMul(x, waves.imag))


def _to_real(onnx: Onnx, x: Parts, length: Extent) -> Value:
    """Each frequency beyond the middle is the conjugate of one before it."""
    if (waves := _waves(length)) is not None:
        is_paired = 2 * numpy.arange(waves.shape[1]) % len(waves) != 0
        back = (waves * (1 + is_paired) / len(waves)).T
        return onnx.Add(onnx.MatMul(x.real, back.real), onnx.MatMul(x.imaginary, back.imag))
    steps = positions(onnx, length)
    mirrored = onnx.Sub(vector(onnx, length), steps)
    real, imaginary = (onnx.Gather(part, onnx.Min(steps, mirrored), axis=-1) for part in x)
    signs = onnx.cast(onnx.Sign(onnx.Sub(mirrored, steps)), real)
    return _transformed(onnx, Parts(real, onnx.Mul(imaginary, signs)), -1, length, True).real
