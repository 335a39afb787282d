"""Reductions, running totals and sorts."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import F32, I32, I64, FloatType, IntegerType, element_of
from tfcall_opt.lowering.stablehlo.formulas import Dim, maximum, product
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.rewrite.expressions import need
from tfcall_opt.transforms.decompose.arithmetic import is_float, is_integer

_COMBINERS = {
    "tf.Sum": "add",
    "tf.Mean": "add",
    "tf.Prod": "multiply",
    "tf.Max": "maximum",
    "tf.Min": "minimum",
    "tf.All": "and",
    "tf.Any": "or",
}


def widened(hlo: Hlo, x: Value) -> Value:
    """A long sum of half floats would stop growing."""
    element = element_of(x.type)
    return hlo.cast(x, F32) if isinstance(element, FloatType) and element.width < 32 else x


@lower(*_COMBINERS)
def reduction(hlo: Hlo, x: Value, axes: Value, *, keep_dims: bool) -> Value:
    (dims, element), name = hlo.form(x), hlo.source.name
    chosen = {hlo.axis(axis, len(dims)) for axis in hlo.dims(axes, "axis")}
    if name == "tf.Mean" and isinstance(element, IntegerType):
        x = hlo.cast(x, IntegerType(64, element.prefix))
    total = hlo.reduce(_COMBINERS[name], widened(hlo, x) if _COMBINERS[name] == "add" else x, [*chosen])
    if name == "tf.Mean":
        count = product([dims[axis] for axis in chosen])
        total = hlo.divide(total, maximum(count, 1) if is_integer(x) else count)
    total = hlo.cast(total, element)
    return (
        hlo.reshape(total, [1 if a in chosen else dim for a, dim in enumerate(dims)]) if keep_dims else total
    )


def first_extreme(hlo: Hlo, combiner: str, x: Value, axis: int) -> Value:
    """The int32 position of the maximum or minimum. A NaN is never that."""
    dims = hlo.shape(x)
    if is_float(x):
        x = hlo.select(hlo.compare("EQ", x, x), x, hlo.neutral(combiner, element_of(x.type)))
    elif x.type.dtype.kind == "b":
        x = hlo.cast(x, I32)
    extreme = hlo.broadcast(
        hlo.reduce(combiner, x, [axis]), dims, [at for at in range(len(dims)) if at != axis]
    )
    candidates = hlo.select(hlo.compare("EQ", x, extreme), hlo.iota(dims, axis), dims[axis])
    return hlo.reduce("minimum", candidates, [axis])


@lower("ArgMax ArgMin")
def position_of_extreme(hlo: Hlo, x: Value, axis: Value) -> Value:
    combiner = "maximum" if hlo.source.name == "tf.ArgMax" else "minimum"
    return hlo.cast(
        first_extreme(hlo, combiner, x, hlo.axis(hlo.dim(axis, "axis"), hlo.rank(x))), hlo.element
    )


def repeated(hlo: Hlo, count: Dim, step: Callable[..., Sequence[Value]], *firsts: Value) -> list[Value]:
    """A loop. `step` takes the ops of its body, the number of the round, and the values so far."""
    if count == 0:
        return [*firsts]
    carried = [((), I32), *map(hlo.form, firsts)]
    test, body = hlo.body(*carried), hlo.body(*carried)
    test.give(test.compare("LT", test.arguments[0], count))
    following = step(body, *body.arguments)
    body.give(body.add(body.arguments[0], 1), *following)
    return hlo.several("while", carried, hlo.index(0), *firsts, regions=[test, body])[1:]


@lower("Cumsum Cumprod")
def running(hlo: Hlo, x: Value, axis: Value, *, exclusive: bool, reverse: bool) -> Value:
    combiner, (dims, element) = "add" if hlo.source.name == "tf.Cumsum" else "multiply", hlo.form(x)
    at = hlo.axis(hlo.dim(axis, "axis"), len(dims))
    if dims[at] == 0:
        return x
    x = hlo.reverse(widened(hlo, x), [at] * reverse)
    start = hlo.neutral(combiner, element_of(x.type))
    if exclusive:
        x = hlo.pad(x, start, {at: (1, -1)})
    if isinstance(size := dims[at], int):
        totals = hlo.made(
            *("reduce_window", dims, x, start),
            regions=[hlo.combiner(combiner, element_of(x.type))],
            window_dimensions=[size if a == at else 1 for a in range(len(dims))],
            padding=[[(size - 1) * (a == at), 0] for a in range(len(dims))],
        )
    else:
        totals = _by_doubling(hlo, x, at, combiner, start)
    return hlo.cast(hlo.reverse(totals, [at] * reverse), element)


def _by_doubling(hlo: Hlo, x: Value, axis: int, combiner: str, start: Value) -> Value:
    """A window cannot have an open size. So each round adds what lies twice as far back as in the last."""
    dims, carried = hlo.shape(x), [((), I64), hlo.form(x)]
    test, body = hlo.body(*carried), hlo.body(*carried)
    test.give(test.compare("LT", test.arguments[0], dims[axis]))
    reach, totals = body.arguments
    first = body.subtract(dims[axis], reach)
    padded = body.pad(totals, start, {axis: (dims[axis], 0)})
    earlier = body.window(padded, [first if at == axis else 0 for at in range(len(dims))], dims)
    body.give(body.multiply(reach, 2), body.elementwise(combiner, earlier, totals))
    return hlo.several("while", carried, hlo.number(1, I64), x, regions=[test, body])[1]


def sort(hlo: Hlo, operands: Sequence[Value], axis: int, direction: str) -> list[Value]:
    """By the first operand, with equals in their order, and NaN above all."""
    forms = [*map(hlo.form, operands)]
    region = hlo.body(*[((), element) for _, element in forms for _ in range(2)])
    first, second = region.arguments[:2]
    precedes = region.compare(direction, first, second)
    if is_float(first):
        high, low = (first, second) if direction == "GT" else (second, first)
        is_above = region.elementwise("and", region.compare("NE", high, high), region.compare("EQ", low, low))
        precedes = region.elementwise("or", precedes, is_above)
    region.give(precedes)
    return hlo.several("sort", forms, *operands, regions=[region], dimension=axis, is_stable=True)


@lower("TopKV2")
def top_k(hlo: Hlo, x: Value, k: Value) -> list[Value]:
    dims, count = hlo.shape(x), hlo.dim(k, "k")
    last = hlo.axis(-1, len(dims))
    ordered = sort(hlo, [x, hlo.iota(dims, last, element_of(hlo.source.results[1].type))], last, "GT")
    return [hlo.slice(each, {last: (0, count)}) for each in ordered]


@lower("NthElement")
def nth(hlo: Hlo, x: Value, n: Value, *, reverse: bool) -> Value:
    dims = hlo.shape(x)
    need(hlo.rank(n) == 0 < len(dims), "its operands have the wrong ranks")
    [ordered] = sort(hlo, [x], len(dims) - 1, "GT" if reverse else "LT")
    return hlo.reshape(hlo.window(ordered, [*[0] * (len(dims) - 1), n], [*dims[:-1], 1]), dims[:-1])
