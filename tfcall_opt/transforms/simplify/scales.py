"""Folding constant scales and shifts into the weights and bias of the product beside them."""

from __future__ import annotations

import numpy

from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.ops import build_constant, replace_results
from tfcall_opt.dialects.tf.patterns.readers import is_misread_after, keeps_apart
from tfcall_opt.dialects.tf.traits import RESHAPING
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.transforms.simplify.affine import (
    ADDITIONS,
    SCALINGS,
    Affine,
    Array,
    affine_step,
    erase_if_unused,
    new_op,
    scaled_by,
)
from tfcall_opt.transforms.simplify.joining import (
    drop_zero_minuend,
    drop_zero_shift,
    join_scales,
    join_shifts,
)
from tfcall_opt.transforms.simplify.products import Product, product_of

# Folding into a shared weight copies it, so a weight with more users or elements than this is left alone.
_MOST_USERS, _SMALL_WEIGHT = 2, 1 << 14
# These move elements about. Where the last axis keeps its size, each element keeps its place on it.
_REARRANGING = (*RESHAPING, "tf.BatchToSpaceND")


def fold_scales(function: Operation) -> int:
    """Returns how many ops were folded away."""
    folded = 0
    with numpy.errstate(all="ignore"):
        for op in function.walk():
            if op.block is not None and len(op.results) == 1 and op.result.uses:
                if product := product_of(op):
                    folded += _fold_input_scale(product)
                    folded += _fold_into(product_of(op) or product)
                elif op.name in (*ADDITIONS, "tf.Sub", "tf.BiasAdd"):
                    folded += drop_zero_shift(op) or drop_zero_minuend(op) or join_shifts(op)
                elif op.name in SCALINGS:
                    folded += join_scales(op)
    return folded


def _may_scale(product: Product) -> bool:
    weights = product.op.operands[product.operand]
    return len(weights.uses) <= _MOST_USERS or (product.weights.type.size or 0) <= _SMALL_WEIGHT


def _fold_input_scale(product: Product) -> int:
    """One factor for all of the input, as in dividing an image by 255."""
    for index, value in enumerate(product.op.operands):
        scaled = scaled_by(value.op) if len(value.uses) == 1 else None
        if not scaled or scaled[1].size > 1 or (value.op and keeps_apart(value.op, scaled[0])):
            continue
        if _may_scale(product) and _scale_weights(product, scaled[1]):
            product.op.set_operand(index, scaled[0])
            erase_if_unused(value.op)
            return 1
    return 0


def _fold_into(product: Product) -> int:
    steps, total = _chain(product)
    is_scaled = bool((total.scale != 1).any())
    if not steps or (len(steps) == 1 and steps[0][0].name == "tf.BiasAdd"):
        return 0
    dtype = product.weights.type.dtype
    shift = total.shift.astype(dtype)
    as_bias = (
        None if _may_fail_if_fused(product.op, steps[0][0]) else _as_bias(shift, product, steps[-1][0].result)
    )
    if not numpy.isfinite(shift).all() or (len(steps) == 1 and not is_scaled and as_bias is None):
        return 0
    if is_scaled and not _scale_weights(product, total.scale):
        return 0
    last, source = steps[-1]
    is_shifted = bool(shift.any()) or is_misread_after(product.op.name, last.result)
    if is_shifted and as_bias:
        source = new_op(last, "BiasAdd", source, as_bias[0], data_format=as_bias[1].data_format())
    elif is_shifted:
        source = new_op(last, "AddV2", source, shift)
    for op, replacement in [(last, source), *steps[-2::-1]]:
        op.remove_results(range(1, len(op.results)))
        replace_results(op, [replacement])
    return len(steps) - is_shifted


def _may_fail_if_fused(op: Operation, following: Operation) -> bool:
    """TensorFlow joins a convolution with a bias right after it, into a kernel that knows no groups.

    Where the channels are known, the writer prevents that.
    """
    if op.name != "tf.Conv2D" or following.name.startswith(("tf.BiasAdd", "tf.FusedBatchNorm")):
        return False
    shape, layout = op.operands[0].type.shape, layout_of(op)
    return not shape or layout is None or shape[layout.channel_axis(len(shape))] is None


def _chain(product: Product) -> tuple[list[tuple[Operation, Value]], Affine]:
    """The affine ops that alone use the product in turn, each with its input, and what they come to."""
    steps: list[tuple[Operation, Value]] = []
    value, axes, total = product.op.result, product.sizes, Affine()
    may_scale = _may_scale(product)
    while len(value.uses) == 1 and (user := value.users()[0]).block is product.op.block:
        if user.name in _REARRANGING and user.operands[0] is value and _keeps_last_axis(user, axes, total):
            axes, total = {-1: axes[-1]}, Affine(*[part.reshape(part.shape[-1:]) for part in total])
        else:
            step = affine_step(user, value)
            if step is None or not all(_runs_along(part, axes, value, product) for part in step):
                break
            if (not may_scale and (step.scale != 1).any()) or _loses_epsilon(total, step, value):
                break
            total = total.then(step)
            steps.append((user, value))
        value = user.result
    return steps, total


def _keeps_last_axis(op: Operation, axes: dict[int, int], total: Affine) -> bool:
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


def _loses_epsilon(total: Affine, step: Affine, value: Value) -> bool:
    """A uniform shift that the bias would mostly round away is there to keep a sum from being zero."""
    if not step.shift.any() or step.shift.min() != step.shift.max():
        return False
    bias, precision = total.shift * step.scale, numpy.finfo(value.type.dtype).eps
    return bool((abs(step.shift) < abs(bias) * numpy.sqrt(precision)).any())


def _as_bias(shift: Array, product: Product, result: Value) -> tuple[Array, Layout] | None:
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
    return numpy.broadcast_to(
        shift.reshape(-1), size
    ), Layout.CHANNELS_LAST if axis == -1 else Layout.CHANNELS_FIRST


def _scale_weights(product: Product, scale: Array) -> bool:
    """Refuses where a weight or a factor would overflow or vanish: a large input would show that."""
    weights = product.weights.array()
    assert weights is not None
    factor = product.on_weights(scale).astype(weights.dtype)
    try:
        with numpy.errstate(over="raise", invalid="raise"):
            scaled = weights * factor
    except FloatingPointError:
        return False
    if (
        not numpy.isfinite(factor).all()
        or (_is_read_as_zero(factor) & (product.on_weights(scale) != 0)).any()
    ):
        return False
    if ((_is_read_as_zero(scaled) != _is_read_as_zero(weights)) & (factor != 0)).any():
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


def _is_read_as_zero(array: Array) -> Array:
    """TensorFlow's CPU kernels flush denormals."""
    smallest = numpy.finfo(array.dtype).tiny
    return numpy.logical_and(array < smallest, array > -smallest)  # type: ignore[no-any-return]
