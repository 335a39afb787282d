"""Ops on constants and sizes are worked out while converting, so that their results can be sizes again."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce

import numpy

from tfcall_opt.dialects.tf.kernels.lookup import KernelError, kernel_for
from tfcall_opt.ir.core import Value
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.ir.types import F32, F64, I1, element_of
from tfcall_opt.lowering.stablehlo.formulas import (
    Dim,
    chosen,
    is_equal,
    is_less,
    maximum,
    minimum,
    quotient,
    towards_zero,
)
from tfcall_opt.lowering.stablehlo.measures import (
    INDEX_TYPES,
    MOST_ELEMENTS,
    Elements,
    as_elements,
    is_complete,
)
from tfcall_opt.lowering.stablehlo.operators import Hlo, complaint_about, lower
from tfcall_opt.lowering.stablehlo.scaling import whole_parts
from tfcall_opt.rewrite.conversion import Rules
from tfcall_opt.rewrite.expressions import CannotError, need
from tfcall_opt.transforms.decompose.arithmetic import is_float
from tfcall_opt.transforms.folding.constants import evaluate
from tfcall_opt.transforms.folding.foldable import FOLDABLE

counting = Rules(Hlo)


_ARITHMETIC: dict[str, Callable[..., Dim]] = {
    "Add AddV2": operator.add,
    "Sub": operator.sub,
    "Mul LogicalAnd": operator.mul,
    "Neg": operator.neg,
    "Abs": lambda x: maximum(x, -x),
    "FloorDiv": quotient,
    "FloorMod": operator.mod,
    "Div TruncateDiv": towards_zero,
    "Mod TruncateMod": lambda x, y: x - towards_zero(x, y) * y,
    "Maximum LogicalOr": maximum,
    "Minimum": minimum,
    "LogicalNot": lambda x: 1 - x,
    "Less": is_less,
    "Greater": lambda x, y: is_less(y, x),
    "LessEqual": lambda x, y: 1 - is_less(y, x),
    "GreaterEqual": lambda x, y: 1 - is_less(x, y),
    "Equal": is_equal,
    "NotEqual": lambda x, y: 1 - is_equal(x, y),
    "SelectV2": chosen,
}
_FUNCTIONS = {f"tf.{name}": function for names, function in _ARITHMETIC.items() for name in names.split()}
_REDUCTIONS = {"tf.Sum": "Add", "tf.Prod": "Mul", "tf.All": "Mul", "tf.Any": "Maximum"}
_REDUCTIONS |= {"tf.Max": "Maximum", "tf.Min": "Minimum"}
# The ops that only move elements, with the operands that hold those.
_MOVED = {
    "Reshape ExpandDims Squeeze Transpose ReverseV2 Slice StridedSlice GatherV2 Unpack SplitV": slice(1),
    "Tile BroadcastTo": slice(1),
    "Pack": slice(None),
    "ConcatV2": slice(-1),
    "Split Fill": slice(1, None),
    "PadV2": slice(None, None, 2),
}
_DATA = {f"tf.{name}": positions for names, positions in _MOVED.items() for name in names.split()}
_GROWING = ("tf.Tile", "tf.BroadcastTo", "tf.Fill", "tf.PadV2")


@lower("Const HostConst arith.constant")
def constant(hlo: Hlo) -> Value:
    value = need(hlo.source.get("value", ElementsAttr), "its value is not a tensor that we can read")
    return _held(hlo, value)


def _held(hlo: Hlo, value: object) -> Value:
    assert isinstance(value, ElementsAttr)
    need(not (complaint := complaint_about(value.type)), complaint)
    return hlo.op("constant", value=value)[0]


@counting(*FOLDABLE)
def on_constants(hlo: Hlo, *operands: Value) -> list[Value] | None:
    """A decomposition leaves some."""
    if any(map(complaint_about, hlo.source.result_types)):
        return None
    values = evaluate(hlo.source)
    return None if values is None else [_held(hlo, value) for value in values]


def _known(hlo: Hlo, x: Value) -> Elements:
    """Of integers or truth values, since floats would round."""
    elements = hlo.measures.elements(x)
    if elements is None or not is_complete(elements) or element_of(x.type) not in (*INDEX_TYPES, I1):
        raise CannotError("")
    return elements


def _given(hlo: Hlo, elements: object) -> Value:
    array = numpy.asarray(elements, object)
    need(array.size <= MOST_ELEMENTS, "")
    return hlo.measures.tensor(array, hlo.element, hlo.build)


@counting(*_FUNCTIONS)
def arithmetic(hlo: Hlo, *operands: Value) -> Value | None:
    function = numpy.frompyfunc(_FUNCTIONS[hlo.source.name], len(operands), 1)
    try:
        return _given(hlo, function(*[_known(hlo, x) for x in operands]))
    except (ZeroDivisionError, ValueError):
        return None


@counting("Minimum")
def pinned(hlo: Hlo, *operands: Value) -> Value | None:
    """The maximum of a limit and any data is no less than that limit. Keras bounds a bincount's length so."""
    for limit, other in (operands, operands[::-1]):
        is_maximum = other.op is not None and other.op.name == "stablehlo.maximum" and other.type.shape == ()
        if is_maximum and other.op and limit in other.op.operands and not is_float(limit):
            return limit
    return None


@counting(*_REDUCTIONS)
def reduction(hlo: Hlo, x: Value, axes: Value, *, keep_dims: bool) -> Value | None:
    elements = _known(hlo, x)
    if elements.ndim != 1 or not elements.size or hlo.entries(axes, "axis") not in ([0], [-1]):
        return None
    total = reduce(_FUNCTIONS[f"tf.{_REDUCTIONS[hlo.source.name]}"], elements)
    return _given(hlo, as_elements([total], [1] * keep_dims))


@counting("Cast")
def cast(hlo: Hlo, x: Value) -> Value | None:
    if hlo.element in INDEX_TYPES and x.constant() is None and (dims := whole_parts(x, hlo.measures)):
        return _given(hlo, as_elements(dims, [size or 0 for size in x.type.shape or ()]))
    elements, floats = hlo.measures.elements(x), (F32, F64)
    usable = {*INDEX_TYPES, I1, *floats}
    if elements is None or not is_complete(elements) or not usable >= {hlo.element, element_of(x.type)}:
        return None
    if x.constant() is not None:
        return None
    if hlo.element is I1:
        elements = as_elements([1 - is_equal(dim, 0) for dim in elements.flat], elements.shape)
    return _given(hlo, elements)


@counting(*_DATA)
def movement(hlo: Hlo, *operands: Value) -> list[Value] | None:
    """The op's kernel is given the elements' positions, and so tells where each goes."""
    op, pool, arrays = hlo.source, list[Dim | None](), []
    if hlo.element not in INDEX_TYPES:
        return None
    data = range(len(operands))[_DATA[op.name]]
    for at, x in enumerate(operands):
        elements = hlo.measures.elements(x) if at in data else x.constant()
        if elements is None:
            return None
        if at in data:
            arrays.append(
                numpy.arange(len(pool), len(pool) + elements.size, dtype=x.type.dtype).reshape(elements.shape)
            )
            pool += elements.flat
        elif op.name in _GROWING and numpy.prod(abs(elements) + 1.0) > MOST_ELEMENTS:
            return None
        else:
            arrays.append(elements)
    try:
        moved = need(kernel_for(op), "")(*arrays)
    except KernelError:
        return None
    results = [as_elements([pool[at] for at in positions.flat], positions.shape) for positions in moved]
    return [_given(hlo, each) for each in results] if all(map(is_complete, results)) else None
