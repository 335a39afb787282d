"""Random numbers. They have TensorFlow's distributions, but are not its numbers."""

from __future__ import annotations

from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.onnx.extents import filled, index_vector, size, vector
from tfcall_opt.lowering.onnx.operators import Onnx, lower
from tfcall_opt.lowering.onnx.subgraphs import until_done
from tfcall_opt.rewrite.expressions import CannotError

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


@lower(
    "StatelessRandomUniform StatelessRandomUniformV2 StatelessRandomUniformInt StatelessRandomUniformIntV2",
    "StatelessRandomNormal StatelessRandomNormalV2 StatelessTruncatedNormal StatelessTruncatedNormalV2",
    "StatelessMultinomial StatelessShuffle",
)
def seeded(onnx: Onnx, *operands: Value) -> Value:
    raise CannotError("ONNX has no random numbers that depend on an input alone")
