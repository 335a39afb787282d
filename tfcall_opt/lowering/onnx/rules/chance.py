"""Random numbers. They have TensorFlow's distributions, but are not its numbers."""

from __future__ import annotations

from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.extents import filled, index_vector, size, vector
from tfcall_opt.lowering.onnx.operators import Onnx, lower
from tfcall_opt.lowering.onnx.subgraphs import until_done

# ONNX's seed is a float32.
_SEEDS = 1 << 24


def _drawn(onnx: Onnx, name: str, shape: Value, dtype: str) -> Value:
    seeds = onnx.source.attribute("seed", 0), onnx.source.attribute("seed2", 0)
    seed = float(hash(seeds) % _SEEDS) if any(seeds) else None
    return onnx.op(f"Random{name}Like", filled(onnx, shape, onnx.constant(0, dtype)), seed=seed)[0]


def _wide(onnx: Onnx) -> str:
    return "float64" if onnx.type.dtype == "float64" else "float32"


@lower("RandomUniform")
def uniform(onnx: Onnx, shape: Value) -> Value:
    """Rounding to 16 bits could give 1, so the digits that would be rounded are dropped."""
    drawn = _drawn(onnx, "Uniform", index_vector(onnx, shape), _wide(onnx))
    if steps := {"float16": 1 << 10, "bfloat16": 1 << 7}.get(onnx.type.dtype.name):
        drawn = onnx.Div(onnx.Floor(onnx.Mul(drawn, steps)), steps)
    return onnx.cast(drawn, onnx.type)


@lower("RandomUniformInt")
def uniform_integers(onnx: Onnx, shape: Value, low: Value, high: Value) -> Value:
    drawn = _drawn(onnx, "Uniform", index_vector(onnx, shape), "float64")
    least, most = onnx.cast(low, drawn), onnx.cast(high, drawn)
    return onnx.cast(onnx.Add(onnx.Floor(onnx.Mul(drawn, onnx.Sub(most, least))), least), low)


@lower("RandomStandardNormal")
def normal(onnx: Onnx, shape: Value) -> Value:
    return onnx.cast(_drawn(onnx, "Normal", index_vector(onnx, shape), _wide(onnx)), onnx.type)


@lower("TruncatedNormal")
def truncated_normal(onnx: Onnx, shape: Value) -> Value:
    """What lies beyond two deviations is drawn again."""
    sizes = index_vector(onnx, shape)

    def draw_again(body: Onnx, old: Value) -> list[Value]:
        new = body.Where(body.Less(body.Abs(old), 2), old, _drawn(body, "Normal", sizes, _wide(onnx)))
        return [body.GreaterOrEqual(body.ReduceMax(body.Abs(new), keepdims=False), 2), new]

    beyond = filled(onnx, sizes, onnx.constant(3, _wide(onnx)))
    return onnx.cast(until_done(onnx, None, onnx.constant(True), [beyond], draw_again)[0], onnx.type)


@lower("RandomShuffle")
def shuffle(onnx: Onnx, x: Value) -> Value:
    if x.type.shape == ():
        return x
    count = vector(onnx, size(onnx, x, 0))
    return onnx.Gather(x, onnx.op("TopK", _drawn(onnx, "Uniform", count, "float64"), count, count=2)[1])


@lower("Multinomial")
def categories(onnx: Onnx, logits: Value, count: Value) -> Value:
    """The largest of the logits with Gumbel's noise. ONNX's own op takes only a constant count."""
    shape = vector(onnx, size(onnx, logits, 0), index_vector(onnx, count), size(onnx, logits, 1))
    noise = onnx.Log(onnx.Neg(onnx.Log(_drawn(onnx, "Uniform", shape, "float64"))))
    scores = onnx.Sub(onnx.Unsqueeze(onnx.cast(logits, noise), [1]), noise)
    return onnx.cast(onnx.ArgMax(scores, axis=2, keepdims=False), onnx.type)


@lower("SampleDistortedBoundingBox SampleDistortedBoundingBoxV2")
def crop_around_objects(
    onnx: Onnx,
    image: Value,
    objects: Value,
    least: Value | None = None,
    *,
    aspect_ratio_range: list[float],
    area_range: list[float],
    max_attempts: int,
    min_object_covered: float,
) -> list[Value]:
    """All attempts are drawn at once. The first that fits and covers an object wins, or else the image."""
    whole = onnx.cast(onnx.Slice(image, [0], [2]), "float32")
    area, attempts = onnx.ReduceProd(whole), vector(onnx, max_attempts, 4)
    first, second, place = onnx.op(
        "Split", _drawn(onnx, "Uniform", attempts, "float32"), [1, 1, 2], axis=1, count=3
    )

    def between(low: Value, high: Value, share: Value) -> Value:
        return onnx.Add(low, onnx.Mul(onnx.Sub(high, low), share))

    ratio = between(onnx.like(aspect_ratio_range[0], area), onnx.like(aspect_ratio_range[1], area), first)
    slope, (smallest, largest) = (
        onnx.Pow(ratio, onnx.like([0, 1], area)),
        (onnx.Mul(area, n) for n in area_range),
    )
    tallest = onnx.Min(onnx.Sqrt(onnx.Div(largest, ratio)), onnx.ReduceMin(onnx.Div(whole, slope), axes=[1]))
    height = onnx.Round(between(onnx.Min(onnx.Sqrt(onnx.Div(smallest, ratio)), tallest), tallest, second))
    sizes = onnx.Min(onnx.Round(onnx.Mul(height, slope)), whole)
    starts, own = onnx.Floor(onnx.Mul(onnx.Sub(whole, sizes), place)), onnx.ReduceProd(sizes, axes=[1])
    listed = onnx.Concat(onnx.Reshape(objects, [-1, 1, 4]), [[[0, 0, 1, 1]]], axis=0)
    listed = onnx.Slice(listed, [0], onnx.Max(onnx.Sub(onnx.Shape(listed, end=1), 1), 1))
    low, high = (
        onnx.Floor(onnx.Mul(side, whole)) for side in onnx.op("Split", listed, [2, 2], axis=2, count=2)
    )
    shared = onnx.Relu(onnx.Sub(onnx.Min(high, onnx.Add(starts, sizes)), onnx.Max(low, starts)))
    covered = onnx.Div(
        onnx.ReduceProd(shared, axes=[2]), onnx.Max(onnx.ReduceProd(onnx.Sub(high, low), axes=[2]), 1)
    )
    covers = onnx.GreaterOrEqual(
        onnx.ReduceMax(covered, axes=[0], keepdims=False), least or min_object_covered
    )
    fits = onnx.And(onnx.GreaterOrEqual(own, onnx.Max(smallest, 1)), onnx.LessOrEqual(own, largest))
    is_good = onnx.Concat(onnx.Reshape(onnx.And(covers, fits), [-1]), [True], axis=0)
    best = onnx.ArgMax(is_good, keepdims=False)
    start, extent = (
        onnx.Gather(onnx.Concat(drawn, onnx.Unsqueeze(last, [0]), axis=0), best)
        for drawn, last in ((starts, onnx.like([0, 0], area)), (sizes, whole))
    )
    corners = onnx.Concat(onnx.Div(start, whole), onnx.Div(onnx.Add(start, extent), whole), axis=0)
    ends = [onnx.cast(onnx.Concat(side, [last], axis=0), image) for side, last in ((start, 0), (extent, -1))]
    return [*ends, onnx.Unsqueeze(corners, [0, 1])]
