"""Random numbers without a seed. With one, StableHLO would draw others than TensorFlow."""

from __future__ import annotations

from tfcall_opt.ir.core import Value
from tfcall_opt.lowering.stablehlo.operators import Hlo, lower
from tfcall_opt.lowering.stablehlo.rules.shapes import result_dims
from tfcall_opt.rewrite.expressions import need


@lower("RandomUniform RandomUniformInt RandomStandardNormal")
def drawn(hlo: Hlo, shape: Value, *limits: Value, seed: int, seed2: int) -> Value:
    need(not seed and not seed2, "it has a seed, and StableHLO would draw other numbers")
    dims, ends = result_dims(hlo, shape), limits or [hlo.number(end, hlo.element) for end in (0, 1)]
    kind = "NORMAL" if hlo.source.name == "tf.RandomStandardNormal" else "UNIFORM"
    return hlo.made("rng", dims, *ends, hlo.vector(dims), rng_distribution=kind)
