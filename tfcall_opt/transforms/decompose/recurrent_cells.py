"""The fused cells of recurrent networks."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.transforms.decompose.table import decompose

CELLS = ("tf.LSTMBlockCell", "tf.GRUBlockCell")


def _dense(tf: Tf, x: Value, h: Value, weights: Value, bias: Value) -> Value:
    return tf.AddV2(tf.MatMul(tf.ConcatV2(x, h, 1), weights), bias)


@decompose("LSTMBlockCell")
def lstm_cell(
    tf: Tf,
    x: Value,
    state: Value,
    h: Value,
    weights: Value,
    *vectors: Value,
    forget_bias: float,
    cell_clip: float,
    use_peephole: bool,
) -> list[Value]:
    *peepholes, bias = vectors

    def gate(total: Value, state: Value, index: int) -> Value:
        return tf.Sigmoid(tf.AddV2(total, tf.Mul(state, peepholes[index])) if use_peephole else total)

    i, candidate, f, o = tf.op("Split", 1, _dense(tf, x, h, weights, bias), num_split=4)
    i, f, candidate = gate(i, state, 0), gate(tf.AddV2(f, forget_bias), state, 1), tf.Tanh(candidate)
    state = tf.AddV2(tf.Mul(candidate, i), tf.Mul(state, f))
    state = tf.ClipByValue(state, -cell_clip, cell_clip) if cell_clip > 0 else state
    o, squashed = gate(o, state, 2), tf.Tanh(state)
    return [i, state, f, o, candidate, squashed, tf.Mul(squashed, o)]


@decompose("GRUBlockCell")
def gru_cell(
    tf: Tf, x: Value, h: Value, gate_weights: Value, weights: Value, gate_bias: Value, bias: Value
) -> list[Value]:
    gates = tf.op("Split", 1, _dense(tf, x, h, gate_weights, gate_bias), num_split=2)
    reset, update = map(tf.Sigmoid, gates)
    candidate = tf.Tanh(_dense(tf, x, tf.Mul(h, reset), weights, bias))
    return [reset, update, candidate, tf.AddV2(tf.Mul(update, h), tf.Mul(tf.Sub(1, update), candidate))]
