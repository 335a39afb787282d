"""Folding constant scales and shifts into the weights and bias of the product before them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy

from tfcall_opt.dialects.tf.ops import build_constant, device_and_underscored, replace_results, tf
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.types import F32, F64, element_of
from tfcall_opt.rewrite.folding import dense_constant
from tfcall_opt.transforms.simplify.products import Product, product_of

Array = numpy.ndarray[Any, Any]

# Folding into a shared weight copies it, so a weight with more users or elements than this is left alone.
_MOST_USERS, _SMALL_WEIGHT = 2, 1 << 14
# A constant of more elements is no scale for each channel, and is not read.
_LARGEST_SCALE = 1 << 20
_BATCH_NORMS = ("tf.FusedBatchNorm", "tf.FusedBatchNormV2", "tf.FusedBatchNormV3")
_SCALINGS = ("tf.Mul", "tf.RealDiv", "tf.Div")
# Two factors within this range, or its reciprocal, can be regrouped without an overflow that matters.
_MODERATE = 1e6
_ADDITIONS = ("tf.Add", "tf.AddV2")
# These move elements about. Where the last axis keeps its size, each element keeps its place on it.
_REARRANGING = ("tf.Reshape", "tf.Squeeze", "tf.ExpandDims", "tf.BatchToSpaceND")
_ONE, _ZERO = numpy.ones(()), numpy.zeros(())


class _Affine(NamedTuple):
    """`x * scale + shift`, in double precision. Both broadcast against `x`."""

    scale: Array = _ONE
    shift: Array = _ZERO

    def then(self, later: _Affine) -> _Affine:
        return _Affine(self.scale * later.scale, self.shift * later.scale + later.shift)


def fold_scales(function: Operation) -> int:
    """Returns how many ops were folded away."""
    folded = 0
    with numpy.errstate(all="ignore"):
        for op in function.walk():
            if op.block is not None and len(op.results) == 1 and op.result.uses:
                if product := product_of(op):
                    folded += _fold_into(product)
                elif op.name in (*_ADDITIONS, "tf.Sub", "tf.BiasAdd"):
                    folded += _drop_zero_shift(op)
                elif op.name in _SCALINGS:
                    folded += _join_scales(op)
    return folded


def _drop_zero_shift(op: Operation) -> int:
    """Adding zero changes only the sign of a zero."""
    for source in op.operands:
        step = _step(op, source) if source.type is op.result.type else None
        if step and (step.scale == 1).all() and not step.shift.any() and _covers(source, step.shift):
            op.replace_with([source])
            return 1
    return 0


def _scaled_by(op: Operation | None) -> tuple[Value, Array] | None:
    """The operand that `op` multiplies by a moderate constant, and that constant."""
    for source in op.operands if op is not None and op.name in _SCALINGS else ():
        step = _step(op, source) if op is not None else None
        if step and _covers(source, step.scale):
            size = abs(step.scale)
            return (source, step.scale) if ((size < _MODERATE) & (size > 1 / _MODERATE)).all() else None
    return None


def _join_scales(op: Operation) -> int:
    """A constant factor goes into an earlier one of the same elementwise product."""
    outer = _scaled_by(op)
    if outer is None or len(outer[0].uses) > 1 or (product := outer[0].op) is None:
        return 0
    factors = [value.op for value in product.operands if len(value.uses) == 1] * (product.name == "tf.Mul")
    for candidate in (product, *factors):
        inner = _scaled_by(candidate)
        if candidate and inner and candidate.block is op.block and _covers(inner[0], outer[1]):
            build = Builder.before(candidate)
            joined = DenseAttr.from_array(numpy.asarray(inner[1] * outer[1], inner[0].type.dtype))
            operands = [inner[0], build_constant(build, joined, joined.type)]
            scaled = build.create(
                tf.op("Mul"), operands, candidate.result_types, device_and_underscored(candidate)
            )
            candidate.replace_with(scaled.results)
            replace_results(op, [value for value in op.operands if dense_constant(value) is None])
            return 1
    return 0


def _covers(value: Value, constant: Array) -> bool:
    """Whether broadcasting against the constant is sure to leave the value's shape as it is."""
    shape = value.type.shape
    if shape is None:
        return not constant.ndim
    sizes = zip(constant.shape[::-1], shape[::-1], strict=False)
    return constant.ndim <= len(shape) and all(size in (1, known) for size, known in sizes)


def _fold_into(product: Product) -> int:
    steps, total = _chain(product)
    is_scaled = bool((total.scale != 1).any())
    if not steps or (len(steps) == 1 and steps[0][0].name == "tf.BiasAdd"):
        return 0
    dtype = product.weights.type.dtype
    shift = total.shift.astype(dtype)
    as_bias = _as_bias(shift, product, steps[-1][0].result)
    if not numpy.isfinite(shift).all() or (len(steps) == 1 and not is_scaled and as_bias is None):
        return 0
    if is_scaled and not _scale_weights(product, total.scale):
        return 0
    last, source = steps[-1]
    build, attrs = Builder.before(last), device_and_underscored(last)
    if shift.any():
        bias, layout = as_bias or (shift, None)
        constant = DenseAttr.from_array(bias)
        operands = [source, build_constant(build, constant, constant.type)]
        info = tf.op("BiasAdd" if layout else "AddV2")
        attrs |= {"data_format": info.encode("data_format", layout)} if layout else {}
        source = build.create(info, operands, [last.result.type], attrs).result
    for op, replacement in [(last, source), *steps[-2::-1]]:
        op.remove_results(range(1, len(op.results)))
        replace_results(op, [replacement])
    return len(steps) - bool(shift.any())


def _chain(product: Product) -> tuple[list[tuple[Operation, Value]], _Affine]:
    """The affine ops that alone use the product in turn, each with its input, and what they come to."""
    steps: list[tuple[Operation, Value]] = []
    value, axes, total = product.op.result, product.sizes, _Affine()
    weights = product.op.operands[product.operand]
    may_scale = len(weights.uses) <= _MOST_USERS or (product.weights.type.size or 0) <= _SMALL_WEIGHT
    while len(value.uses) == 1 and (user := value.users()[0]).block is product.op.block:
        if user.name in _REARRANGING and user.operands[0] is value and _keeps_last_axis(user, axes, total):
            axes, total = {-1: axes[-1]}, _Affine(*[part.reshape(part.shape[-1:]) for part in total])
        else:
            step = _step(user, value)
            if step is None or not all(_runs_along(part, axes, value, product) for part in step):
                break
            if (not may_scale and (step.scale != 1).any()) or _loses_epsilon(total, step, value):
                break
            total = total.then(step)
            steps.append((user, value))
        value = user.result
    return steps, total


def _keeps_last_axis(op: Operation, axes: dict[int, int], total: _Affine) -> bool:
    shape = op.result.type.shape
    if not shape or shape[-1] is None or shape[-1] != axes.get(-1):
        return False
    if op.name == "tf.BatchToSpaceND" and op.operands[1].type.shape != (len(shape) - 2,):
        return False
    return all(part.size == (part.shape or (1,))[-1] for part in total)


def _runs_along(constant: Array, axes: dict[int, int], value: Value, product: Product) -> bool:
    """Whether it varies only along axes that come from the weights, and adds no axis of its own."""
    rank = product.least_rank if value.type.shape is None else len(value.type.shape)
    varying = [(axis, size) for axis, size in enumerate(constant.shape, -constant.ndim) if size != 1]
    return constant.ndim <= rank and all(axes.get(axis) == size for axis, size in varying)


def _loses_epsilon(total: _Affine, step: _Affine, value: Value) -> bool:
    """A uniform shift that the bias would mostly round away is there to keep a sum from being zero."""
    if not step.shift.any() or step.shift.min() != step.shift.max():
        return False
    bias, precision = total.shift * step.scale, numpy.finfo(value.type.dtype).eps
    return bool((abs(step.shift) < abs(bias) * numpy.sqrt(precision)).any())


def _finite_constant(value: Value) -> Array | None:
    """Half precision is left out: there, another order of operations visibly changes results."""
    array = value.constant() if element_of(value.type) in (F32, F64) else None
    if array is None or array.size > _LARGEST_SCALE or not array.size or not numpy.isfinite(array).all():
        return None
    return array.astype(numpy.float64)


def _step(op: Operation, value: Value) -> _Affine | None:
    """What `op` does to `value`, if that is a constant scale and shift."""
    name, others = op.name, [operand for operand in op.operands if operand is not value]
    constants = [array for array in map(_finite_constant, others) if array is not None]
    if not constants or len(constants) != len(op.operands) - 1:
        return None
    is_first, constant = op.operands[0] is value, constants[0]
    if name in _ADDITIONS:
        return _Affine(shift=constant)
    if name == "tf.Mul":
        return _Affine(scale=constant)
    if name == "tf.Sub":
        return _Affine(shift=-constant) if is_first else _Affine(-_ONE, constant)
    if name in ("tf.RealDiv", "tf.Div") and is_first and constant.all():
        return _Affine(scale=1 / constant)
    if name == "tf.BiasAdd" and is_first:
        return _per_channel(op, value, _ONE, constant)
    if name in _BATCH_NORMS and is_first and not op.attribute("is_training"):
        gamma, beta, mean, variance = constants
        if len({part.shape for part in constants}) > 1 or any(result.uses for result in op.results[1:]):
            return None
        scale = gamma / numpy.sqrt(variance + op.attribute("epsilon"))
        return _per_channel(op, value, scale, beta - mean * scale) if numpy.isfinite(scale).all() else None
    return None


def _per_channel(op: Operation, value: Value, scale: Array, shift: Array) -> _Affine | None:
    if shift.ndim != 1:
        return None
    if op.attribute("data_format").endswith("C"):
        return _Affine(scale, shift)
    if value.type.shape is None:
        return None
    shape = (-1, *[1] * (len(value.type.shape) - 2))
    return _Affine(scale.reshape(shape), shift.reshape(shape))


def _as_bias(shift: Array, product: Product, result: Value) -> tuple[Array, str] | None:
    """The operand and layout of a `tf.BiasAdd`, which every converter joins with the product."""
    axis = product.channel_axis
    size, shape = product.sizes.get(axis), result.type.shape
    # It takes no vector. A grouped transposed convolution has more channels than its weights show.
    if product.least_rank < 2 if shape is None else (len(shape) < 2 or shape[axis] not in (size, None)):
        return None
    if size is None or shift.size not in (1, size) or (shift.size > 1 and shift.shape[axis:][:1] != (size,)):
        return None
    if axis != -1 and (shift.ndim < -axis or shift.size == 1):
        return None
    return numpy.broadcast_to(shift.reshape(-1), size), "NHWC" if axis == -1 else "NCHW"


def _scale_weights(product: Product, scale: Array) -> bool:
    """Refuses where a weight would overflow or a factor vanish, since that could hide or make a NaN."""
    weights = product.weights.array()
    assert weights is not None
    factor = product.on_weights(scale).astype(weights.dtype)
    try:
        with numpy.errstate(over="raise", invalid="raise"):
            scaled = weights * factor
    except FloatingPointError:
        return False
    if not numpy.isfinite(factor).all() or numpy.count_nonzero(factor) != numpy.count_nonzero(scale):
        return False
    old = product.op.operands[product.operand]
    assert old.op is not None
    build = Builder.before(product.op).at(old.op.location)
    product.op.set_operand(
        product.operand, build_constant(build, DenseAttr.from_array(scaled, copy=False), old.type)
    )
    if not old.uses:
        old.op.erase()
    return True
