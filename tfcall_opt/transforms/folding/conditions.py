"""What else it takes for an op to be folded: a result that all devices agree on, and little work.

A condition raises `NotEvaluableError` to leave the op. It need not look for what makes the kernel fail.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy

from tfcall_opt.dialects.tf.geometry import Sizes, require
from tfcall_opt.dialects.tf.kernels.base import (
    BOOL,
    COMPLEX,
    INEXACT,
    INTEGER,
    NUMBER,
    Array,
    DType,
    is_half,
    limits_of,
    stored,
)
from tfcall_opt.dialects.tf.kernels.nn.windows import Windows, channels_last, spatial
from tfcall_opt.dialects.tf.kernels.numeric.products import einsum_equation
from tfcall_opt.dialects.tf.kernels.numeric.reductions import reduction_axes, term_count
from tfcall_opt.dialects.tf.layout import layout_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import element_of
from tfcall_opt.transforms.folding.numerics import denormals

# Each of these takes about a second, or a few. Only floats have fast products.
_MAX_FLOAT_PRODUCTS, _MAX_INTEGER_PRODUCTS = 1 << 35, 1 << 29
_MAX_ELEMENTS_ONE_BY_ONE = 1 << 22
_MAX_INVERTED_ELEMENTS = 1 << 18
_MAX_WINDOW = 1 << 14
_MAX_SCRATCH_ELEMENTS = 1 << 24
# TensorFlow rounds each partial sum of 16-bit floats, so that a longer one drifts from the true sum.
_MAX_HALF_TERMS = 16
# An inverse magnifies each rounding by the matrix's condition number.
_MAX_CONDITION = 100


class Fold(NamedTuple):
    op: Operation
    dtype: DType  # of the first result
    size: int  # the elements of the first result, or zero if only running the op would tell
    budget: int  # the bytes that the results may take


# It gets 16-bit floats as float32.
Condition = Callable[..., None]
CONDITIONS: dict[str, Condition] = {}


def _condition(names: str) -> Callable[[Condition], Condition]:
    def register(condition: Condition) -> Condition:
        CONDITIONS.update({f"tf.{name}": condition for name in names.split()})
        return condition

    return register


def _magnitude(x: Array) -> float:
    return float(abs(stored(x)).max(initial=0))


def _require_stable_sum(fold: Fold, terms: int, largest: float) -> None:
    """Leave a sum of floats whose value would depend on the order of its terms by more than rounding."""
    if fold.dtype.kind not in INTEGER:
        require(not is_half(fold.dtype) or terms <= _MAX_HALF_TERMS)
        require(terms * largest <= float(limits_of(fold.dtype).max))


def _require_feasible(fold: Fold, terms: int, *factors: Array) -> None:
    """For a result whose elements are each a sum of `terms` products."""
    require(
        fold.size * terms <= (_MAX_INTEGER_PRODUCTS if fold.dtype.kind in INTEGER else _MAX_FLOAT_PRODUCTS)
    )
    _require_stable_sum(fold, terms, math.prod(map(_magnitude, factors)))


@_condition("Cast")
def _cast(fold: Fold, x: Array) -> None:
    target = fold.dtype
    # Floats of 8 bits and fewer overflow in ways of their own.
    require(is_half(target) or (target.kind in NUMBER + BOOL and target.type.__module__ == "numpy"))
    require(not fold.op.attribute("Truncate") or x.dtype.kind not in INEXACT or target.kind in INTEGER + BOOL)
    require(x.dtype.kind != COMPLEX or target.kind != BOOL)
    if x.dtype.kind in INEXACT and target.kind in INTEGER and x.size:
        # C leaves the cast of NaN, or of a number out of range, undefined.
        limits, numbers = limits_of(target), stored(x).real
        require(limits.min - 1 < float(numbers.min()) and float(numbers.max()) < limits.max + 1)


@_condition("Div FloorDiv FloorMod Mod TruncateDiv TruncateMod")
def _division(fold: Fold, x: Array, y: Array) -> None:
    """Dividing the lowest integer by -1 overflows, which some CPUs trap."""
    require(x.dtype.kind != "i" or not ((stored(x) == limits_of(x.dtype).min) & (stored(y) == -1)).any())


@_condition("LeftShift RightShift")
def _shift(fold: Fold, x: Array, y: Array) -> None:
    """Beyond the width, the result is left to the implementation."""
    require(((y >= 0) & (y < 8 * y.itemsize)).all())


@_condition("Angle Atan2")
def _angle(fold: Fold, *operands: Array) -> None:
    """Where denormals are flushed, the C library takes one for neither zero nor itself."""
    require(not any(denormals(x).any() for x in operands))


@_condition("Erf Erfc Lgamma")
def _special(fold: Fold, x: Array) -> None:
    require(x.size <= _MAX_ELEMENTS_ONE_BY_ONE)


@_condition("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel")
def _grid(fold: Fold, x: Array, low: Array, high: Array) -> None:
    require((low != high).all())


@_condition("Sum Mean")
def _sum(fold: Fold, x: Array, named: Array) -> None:
    terms = term_count(x, reduction_axes(x, named))
    _require_stable_sum(fold, terms, _magnitude(x))
    if fold.op.name == "tf.Mean":
        require(terms)
        require(
            x.dtype.kind in INEXACT or terms * max(_magnitude(x.astype(float)), 1) < limits_of(x.dtype).max
        )


@_condition("Prod")
def _product(fold: Fold, x: Array, named: Array) -> None:
    """In any order, no partial product may overflow or vanish."""
    if x.dtype.kind in INEXACT:
        axes, sizes, limits = reduction_axes(x, named), abs(x).astype(numpy.float64), limits_of(fold.dtype)
        _require_stable_sum(fold, term_count(x, axes), 0)
        require((sizes.prod(axes, where=sizes > 1) < float(limits.max)).all())
        require((sizes.prod(axes, where=(sizes < 1) & (sizes > 0)) >= float(limits.smallest_normal)).all())


@_condition("Max Min")
def _extreme(fold: Fold, x: Array, named: Array) -> None:
    """Of nothing, it is an infinity on some devices and a finite number on others."""
    require(term_count(x, reduction_axes(x, named)))


@_condition("L2Loss")
def _squares(fold: Fold, x: Array) -> None:
    _require_feasible(fold, x.size, x, x)


@_condition("BiasAddGrad")
def _channel_sums(fold: Fold, x: Array) -> None:
    _require_stable_sum(fold, x.size // max(fold.size, 1), _magnitude(x))


@_condition("Softmax LogSoftmax")
def _softmax(fold: Fold, x: Array) -> None:
    _require_stable_sum(fold, x.shape[-1], 1)


@_condition("MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def _matrix_product(fold: Fold, a: Array, b: Array) -> None:
    working = numpy.float32 if is_half(fold.dtype) else fold.dtype
    require(numpy.can_cast(a.dtype, working) and numpy.can_cast(b.dtype, working))
    is_flipped = fold.op.attribute("transpose_a" if fold.op.name == "tf.MatMul" else "adj_x")
    _require_feasible(fold, a.shape[-2 if is_flipped else -1], a, b)


@_condition("Einsum")
def _einsum(fold: Fold, *operands: Array) -> None:
    _, output, sizes = einsum_equation(fold.op.attribute("equation"), *[x.shape for x in operands])
    _require_feasible(
        fold, math.prod(size for label, size in sizes.items() if label not in output), *operands
    )


@_condition("MatrixInverse")
def _inverse(fold: Fold, x: Array) -> None:
    require(x.ndim >= 2 and 0 < x.size <= _MAX_INVERTED_ELEMENTS and fold.dtype.itemsize >= 4)
    require(
        numpy.isfinite(x).all() and numpy.all(numpy.linalg.cond(x.astype(numpy.float64)) <= _MAX_CONDITION)
    )
    _require_stable_sum(fold, x.shape[-1], max(_magnitude(x), 1) * _magnitude(x))


@_condition("FFT FFT2D IFFT IFFT2D RFFT")
def _fourier(fold: Fold, x: Array, *lengths: Array) -> None:
    require(x.size and fold.size and fold.dtype.itemsize == 2 * x.real.itemsize)
    _require_stable_sum(fold, x.size, _magnitude(x))


def _small_windows(op: Operation, x: Array, window: Sizes | None = None) -> Windows:
    layout = layout_of(op)
    assert layout
    windows = Windows(
        channels_last(x, layout).shape,
        window or spatial(op.attribute("ksize"), layout),
        layout,
        *[op.attribute(name, ()) for name in ("strides", "padding", "dilations", "explicit_paddings")],
    )
    require(x.size and 0 not in windows.counts and math.prod(windows.window) <= _MAX_WINDOW)
    require(len(x) * math.prod(windows.padded_sizes) * windows.shape[-1] <= _MAX_SCRATCH_ELEMENTS)
    return windows


@_condition("Conv2D Conv3D DepthwiseConv2dNative")
def _convolution(fold: Fold, x: Array, filter: Array) -> None:
    """What is left here, TensorFlow's plain CPU kernels refuse or ignore, and others compute."""
    require(filter.ndim >= 4)
    windows, inputs = _small_windows(fold.op, x, filter.shape[:-2]), filter.shape[-2]
    require(fold.op.name == "tf.Conv2D" or ({*windows.dilations} == {1} and inputs == windows.shape[-1]))
    if fold.op.name == "tf.DepthwiseConv2dNative":
        require(len({*windows.strides}) == 1)
        inputs = 1
    _require_feasible(fold, math.prod(windows.window) * inputs, x, filter)


@_condition("AvgPool AvgPool3D MaxPool MaxPool3D")
def _pool(fold: Fold, x: Array) -> None:
    require(fold.op.attribute("padding") != "EXPLICIT")
    windows = _small_windows(fold.op, x)
    if fold.op.name.startswith("tf.Avg"):
        _require_stable_sum(fold, math.prod(windows.window), _magnitude(x))


@_condition("ResizeBilinear ResizeNearestNeighbor")
def _resize(fold: Fold, x: Array, size: Array) -> None:
    """One axis is resized at a time."""
    require(x.ndim == 4 and x.size and size.shape == (2,))
    require(
        all(
            x.size // old * new <= _MAX_SCRATCH_ELEMENTS
            for old, new in zip(x.shape[1:], size.tolist(), strict=False)
        )
    )


def _require_distinct(rows: Array) -> None:
    """Which of two writes to one place wins is not defined."""
    require(len(numpy.unique(rows, axis=0)) == len(rows))


@_condition("TensorScatterUpdate")
def _scatter_update(fold: Fold, x: Array, indices: Array, updates: Array) -> None:
    require(indices.ndim >= 2)
    _require_distinct(indices.reshape(-1, indices.shape[-1]))


@_condition("InplaceUpdate")
def _update_rows(fold: Fold, x: Array, rows: Array, updates: Array) -> None:
    require(x.ndim and rows.ndim == 1 and ((rows >= 0) & (rows < len(x))).all())
    _require_distinct(rows)


@_condition("SparseToDense")
def _sparse_to_dense(fold: Fold, indices: Array, *others: Array) -> None:
    _require_distinct(numpy.atleast_1d(indices))


@_condition("ScatterNd")
def _scatter(fold: Fold, *operands: Array) -> None:
    require(fold.dtype.kind in NUMBER or is_half(fold.dtype))


@_condition("DynamicStitch ParallelDynamicStitch")
def _stitch(fold: Fold, *operands: Array) -> None:
    """A place that nothing is written to would hold garbage."""
    places = numpy.concatenate([index.ravel() for index in operands[: len(operands) // 2]])
    written = len(numpy.unique(places))
    require(written == int(places.max(initial=-1)) + 1)
    require(fold.op.name == "tf.DynamicStitch" or written == len(places))


@_condition("Range LinSpace")
def _range(fold: Fold, start: Array, limit: Array, step: Array) -> None:
    require(fold.dtype.itemsize >= 4)
    if start.dtype.kind in INTEGER:
        require(abs(limit.item() - start.item()) + abs(step.item()) <= limits_of(start.dtype).max)


@_condition("Where")
def _where(fold: Fold, x: Array) -> None:
    require(numpy.count_nonzero(x) * x.ndim * fold.dtype.itemsize <= fold.budget)


@_condition("TopKV2")
def _top_k(fold: Fold, x: Array, k: Array) -> None:
    require(fold.op.attribute("sorted"))


@_condition("LowerBound UpperBound")
def _bound(fold: Fold, rows: Array, values: Array) -> None:
    require(rows.ndim == 2 and rows.size and (rows[:, :-1] <= rows[:, 1:]).all())


@_condition("ToBool")
def _to_bool(fold: Fold, x: Array) -> None:
    """TensorFlow has no rule for scalars of these dtypes."""
    given = element_of(fold.op.operands[0].type).dtype
    require(x.ndim or not (is_half(given) or (given.kind == "u" and given.itemsize > 1)))


@_condition("StringJoin")
def _join(fold: Fold, *parts: Array) -> None:
    separator = len(fold.op.attribute("separator"))
    columns = numpy.broadcast_arrays(*parts)
    require(sum(separator * column.size + sum(map(len, column.flat)) for column in columns) <= fold.budget)


@_condition("AsString")
def _spell(fold: Fold, x: Array) -> None:
    """A width or a precision could make text of any length."""
    require(fold.op.attribute("precision") == fold.op.attribute("width") == -1)
    require(not any(map(fold.op.attribute, ("scientific", "shortest", "fill"))))
