"""The fused cells of recurrent networks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import require
from tfcall_opt.dialects.tf.kernels.base import Array, kernel, scalar
from tfcall_opt.dialects.tf.kernels.numeric.elementwise import sigmoid
from tfcall_opt.dialects.tf.kernels.numeric.products import product


def _dense(x: Array, h: Array, weights: Array, bias: Array) -> Any:
    require(x.ndim == weights.ndim == 2 and bias.shape == weights.shape[1:])
    return product(numpy.concatenate([x, h], 1), weights) + bias


def _lstm_step(
    gates: Sequence[Array], state: Array, peepholes: Sequence[Array], forget_bias: float, clip: float
) -> list[Array]:
    """Gates and peepholes are for input, forgetting and output. The fourth gate is the candidate."""
    i, f, o, candidate = gates
    require(state.shape == i.shape)
    if peepholes:
        i, f = i + state * peepholes[0], f + state * peepholes[1]
    i, f, candidate = sigmoid(i), sigmoid(f + forget_bias), numpy.tanh(candidate)
    state = candidate * i + state * f
    state = numpy.clip(state, -clip, clip) if clip > 0 else state
    o, squashed = sigmoid(o + state * peepholes[2] if peepholes else o), numpy.tanh(state)
    return [i, state, f, o, candidate, squashed, squashed * o]


@kernel("LSTMBlockCell")
def _lstm_cell(
    x: Array,
    state: Array,
    h: Array,
    weights: Array,
    *rest: Array,
    name: str,
    cell_clip: float,
    use_peephole: bool,
    forget_bias: float,
) -> list[Array]:
    *peepholes, bias = rest
    i, second, third, o = numpy.split(_dense(x, h, weights, bias), 4, 1)
    gates = (i, second, o, third) if name == "BlockLSTMV2" else (i, third, o, second)
    return _lstm_step(gates, state, peepholes if use_peephole else (), forget_bias, cell_clip)


@kernel("BlockLSTM", "BlockLSTMV2")
def _lstm(
    length: Array,
    x: Array,
    state: Array,
    h: Array,
    *weights: Array,
    name: str,
    cell_clip: float,
    use_peephole: bool,
    forget_bias: float = 0,
) -> list[Array]:
    """Steps after `length` hold zeros."""
    require(x.ndim == 3 and 0 <= scalar(length) <= len(x))
    results = numpy.zeros((7, len(x), *state.shape), x.dtype)
    for step in range(scalar(length)):
        results[:, step] = _lstm_cell(
            x[step],
            state,
            h,
            *weights,
            name=name,
            cell_clip=cell_clip,
            use_peephole=use_peephole,
            forget_bias=forget_bias,
        )
        state, h = results[1, step], results[6, step]
    return [*results]


@kernel("GRUBlockCell")
def _gru_cell(
    x: Array, h: Array, gate_weights: Array, weights: Array, gate_bias: Array, bias: Array
) -> list[Array]:
    reset, update = numpy.split(sigmoid(_dense(x, h, gate_weights, gate_bias)), 2, 1)
    candidate = numpy.tanh(_dense(x, h * reset, weights, bias))
    return [reset, update, candidate, update * (h - candidate) + candidate]
