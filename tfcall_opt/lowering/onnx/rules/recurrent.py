"""Recurrent layers that are one op in TensorFlow too."""

from __future__ import annotations

from typing import Any

from tfcall_opt.ir.core import Value
from tfcall_opt.ir.types import TensorType, element_of
from tfcall_opt.lowering.onnx.extents import combined, index_scalar, size, vector
from tfcall_opt.lowering.onnx.operators import Onnx, lower
from tfcall_opt.lowering.onnx.subgraphs import until_done
from tfcall_opt.rewrite.expressions import need

# For each of cuDNN's modes: the operator, its activation, and for each of its gates the place among cuDNN's.
_MODES = {
    "lstm": ("LSTM", None, [0, 3, 1, 2]),
    "gru": ("GRU", None, [1, 0, 2]),
    "rnn_tanh": ("RNN", None, [0]),
    "rnn_relu": ("RNN", ["Relu"], [0]),
}


@lower("CudnnRNN CudnnRNNV2 CudnnRNNV3")
def on_gpu(
    onnx: Onnx, x: Value, h: Value, c: Value, packed: Value, lengths: Value | None = None
) -> list[Value]:
    """Keras writes it where there is a GPU. It packs the input's weights, the output's, and both biases."""
    op = onnx.source
    name, activations, order = _MODES[op.attribute("rnn_mode")]
    width, units = (need((z.type.shape or (None,))[-1], "its sizes are not known") for z in (x, h))
    rows, turn = len(order) * units, [0, 1, 2] if op.attribute("time_major", True) else [1, 0, 2]
    is_single = packed.type.shape == (rows * (width + units + 2),) and not op.attribute("dropout")
    need(is_single, "it has several layers, two directions, a projection or dropout")

    def part(start: int, columns: int) -> Value:
        gates = onnx.Reshape(onnx.Slice(packed, [rows * start], [rows * (start + columns)]), [len(order), -1])
        return onnx.Reshape(onnx.Gather(gates, order), [1, rows, columns])

    biases = onnx.Squeeze(onnx.Concat(part(width + units, 1), part(width + units + 1, 1), axis=1), [2])
    x, *states = (onnx.transposed(z, turn) for z in [x, h, c][: 2 + (name == "LSTM")])
    y, *lasts = onnx.op(
        name,
        *(x, part(0, width), part(width, units), biases, lengths, *states),
        count=1 + len(states),
        hidden_size=units,
        activations=activations,
        linear_before_reset=name == "GRU" or None,
    )
    return [onnx.transposed(z, turn) for z in (onnx.Squeeze(y, [1]), *lasts)]


@lower("BlockLSTM")
def block_lstm(
    onnx: Onnx,
    length: Value,
    x: Value,
    state: Value,
    h: Value,
    *weights: Value,
    forget_bias: float,
    cell_clip: float,
    use_peephole: bool,
) -> list[Value]:
    """ONNX's op gives no state but the last. Steps after `length` hold zeros."""
    stated: dict[str, Any] = {
        "forget_bias": forget_bias,
        "cell_clip": cell_clip,
        "use_peephole": use_peephole,
    }
    wanted = [result.index for result in onnx.source.results if result.uses]

    def step(body: Onnx, state: Value, h: Value) -> list[Value]:
        row = body.Gather(x, body.arguments[0])
        made = body.tf.op("LSTMBlockCell", row, state, h, *weights, types=[h.type] * 7, **stated)
        return [body.arguments[1], made[1], made[6], *[made[index] for index in wanted]]

    steps = until_done(onnx, index_scalar(onnx, length), onnx.constant(True), [state, h], step)[2:]
    whole, results = vector(onnx, size(onnx, x, 0), size(onnx, h, 0), size(onnx, h, 1)), [x] * 7
    for index, rows in zip(wanted, steps, strict=True):
        rows.type = TensorType((None,) * 3, element_of(x.type))
        results[index] = onnx.Pad(rows, vector(onnx, 0, 0, 0, combined(onnx, "Sub", whole, onnx.Shape(rows))))
    return results
