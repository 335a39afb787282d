"""Activations, normalizations and losses."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need, need_rank
from tfcall_opt.transforms.decompose.table import decompose

SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


@decompose("Relu")
def relu(tf: Tf, x: Value) -> Value:
    return tf.Maximum(x, 0)


@decompose("Relu6")
def relu6(tf: Tf, x: Value) -> Value:
    return tf.ClipByValue(x, 0, 6)


@decompose("LeakyRelu")
def leaky_relu(tf: Tf, x: Value, *, alpha: float) -> Value:
    return tf.SelectV2(tf.Greater(x, 0), x, tf.Mul(x, alpha))


@decompose("Elu")
def elu(tf: Tf, x: Value) -> Value:
    return tf.SelectV2(tf.Less(x, 0), tf.Expm1(x), x)


@decompose("Selu")
def selu(tf: Tf, x: Value) -> Value:
    return tf.Mul(tf.SelectV2(tf.Less(x, 0), tf.Mul(tf.Expm1(x), SELU_ALPHA), x), SELU_SCALE)


@decompose("Sigmoid")
def sigmoid(tf: Tf, x: Value) -> Value:
    return tf.Reciprocal(tf.AddV2(tf.Exp(tf.Neg(x)), 1))


@decompose("Softplus")
def softplus(tf: Tf, x: Value) -> Value:
    return tf.AddV2(tf.Maximum(x, 0), tf.Log1p(tf.Exp(tf.Neg(tf.Abs(x)))))


@decompose("Softsign")
def softsign(tf: Tf, x: Value) -> Value:
    return tf.RealDiv(x, tf.AddV2(tf.Abs(x), 1))


def _below_maximum(tf: Tf, x: Value) -> Value:
    return tf.Sub(x, tf.Max(x, [-1], keep_dims=True))


@decompose("Softmax")
def softmax(tf: Tf, x: Value) -> Value:
    powers = tf.Exp(_below_maximum(tf, x))
    return tf.RealDiv(powers, tf.Sum(powers, [-1], keep_dims=True))


@decompose("LogSoftmax")
def log_softmax(tf: Tf, x: Value) -> Value:
    shifted = _below_maximum(tf, x)
    return tf.Sub(shifted, tf.Log(tf.Sum(tf.Exp(shifted), [-1], keep_dims=True)))


@decompose("SoftmaxCrossEntropyWithLogits")
def cross_entropy(tf: Tf, logits: Value, labels: Value) -> list[Value]:
    logarithms = tf.LogSoftmax(logits)
    return [tf.Neg(tf.Sum(tf.Mul(labels, logarithms), [-1])), tf.Sub(tf.Exp(logarithms), labels)]


@decompose("SparseSoftmaxCrossEntropyWithLogits")
def sparse_cross_entropy(tf: Tf, logits: Value, labels: Value) -> list[Value]:
    """Picking the label's logarithm, unlike a product, lets the other logits be infinite."""
    logarithms = tf.LogSoftmax(logits)
    is_label = tf.Equal(tf.Range(0, tf.size(logits, 1), 1), tf.ExpandDims(tf.cast(labels, "int32"), -1))
    loss = tf.Neg(tf.Sum(tf.SelectV2(is_label, logarithms, 0), [-1]))
    return [loss, tf.Sub(tf.Exp(logarithms), tf.cast(is_label, logits))]


@decompose("L2Loss")
def l2_loss(tf: Tf, x: Value) -> Value:
    return tf.Mul(tf.Sum(tf.Square(tf.Reshape(x, [-1])), [0]), 0.5)


def _channel_axis(tf: Tf, x: Value) -> int:
    layout = need(layout_of(tf.source), "its data format is not known")
    return -1 if layout is Layout.CHANNELS_LAST else 1 - need_rank(x)


def _per_channel(tf: Tf, vector: Value, axis: int) -> Value:
    return vector if axis == -1 else tf.Reshape(vector, [tf.size(vector, 0), *[1] * (-1 - axis)])


@decompose("BiasAdd BiasAddV1")
def bias_add(tf: Tf, x: Value, bias: Value) -> Value:
    return tf.AddV2(x, _per_channel(tf, bias, _channel_axis(tf, x)))


@decompose("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def batch_norm(
    tf: Tf,
    x: Value,
    scale: Value,
    offset: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float,
    is_training: bool,
    exponential_avg_factor: float,
) -> list[Value]:
    axis, wide, running = _channel_axis(tf, x), tf.cast(x, scale), [mean, variance]
    if is_training:
        rank = need_rank(x)
        others = [other for other in range(rank) if other != rank + axis]
        mean = tf.Mean(wide, others)
        variance = tf.Mean(tf.SquaredDifference(wide, _per_channel(tf, mean, axis)), others)
        count = tf.cast(tf.as_value(tf.product([tf.size(x, other) for other in others])), scale)
        batch = [mean, tf.Mul(variance, tf.RealDiv(count, tf.Maximum(tf.Sub(count, 1), 1)))]
        running = [
            new
            if exponential_avg_factor == 1
            else tf.AddV2(tf.Mul(old, 1 - exponential_avg_factor), tf.Mul(new, exponential_avg_factor))
            for old, new in zip(running, batch, strict=True)
        ]
    factor = tf.Mul(scale, tf.Rsqrt(tf.AddV2(variance, epsilon)))
    centered = tf.Sub(wide, _per_channel(tf, mean, axis))
    y = tf.AddV2(tf.Mul(centered, _per_channel(tf, factor, axis)), _per_channel(tf, offset, axis))
    return [tf.cast(y, x), *running, mean, variance]


@decompose("BatchNormWithGlobalNormalization")
def global_batch_norm(
    tf: Tf,
    x: Value,
    mean: Value,
    variance: Value,
    offset: Value,
    scale: Value,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Value:
    factor = tf.Rsqrt(tf.AddV2(variance, variance_epsilon))
    factor = tf.Mul(factor, scale) if scale_after_normalization else factor
    return tf.AddV2(tf.Mul(tf.Sub(x, mean), factor), offset)


@decompose("LRN")
def local_response(tf: Tf, x: Value, *, depth_radius: int, bias: float, alpha: float, beta: float) -> Value:
    padded = tf.Pad(tf.Square(x), [[0, 0]] * 3 + [[depth_radius, depth_radius]])
    size = [-1, -1, -1, tf.size(x, 3)]
    total = tf.AddN(*[tf.Slice(padded, [0, 0, 0, start], size) for start in range(2 * depth_radius + 1)])
    return tf.Mul(x, tf.Pow(tf.AddV2(tf.Mul(total, alpha), bias), -beta))


@decompose("InTopKV2")
def in_top_k(tf: Tf, scores: Value, targets: Value, k: Value) -> Value:
    """A row with a score that is not finite, or a target out of range, is not in."""
    is_target = tf.Equal(tf.Range(0, tf.size(scores, 1), 1), tf.ExpandDims(tf.cast(targets, "int32"), -1))
    own = tf.Sum(tf.SelectV2(is_target, scores, 0), [1], keep_dims=True)
    better = tf.Sum(tf.cast(tf.Greater(scores, own), k), [1])
    is_valid = tf.LogicalAnd(tf.Any(is_target, [1]), tf.All(tf.IsFinite(scores), [1]))
    return tf.LogicalAnd(is_valid, tf.Less(better, k))


@decompose("InTopK")
def in_top_fixed_k(tf: Tf, scores: Value, targets: Value, *, k: int) -> Value:
    return tf.InTopKV2(scores, targets, k)


@decompose("FusedPadConv2D")
def pad_and_convolve(
    tf: Tf, x: Value, paddings: Value, filter: Value, *, mode: str, strides: list[int], padding: str
) -> Value:
    return tf.Conv2D(tf.MirrorPad(x, paddings, mode=mode), filter, strides=strides, padding=padding)


@decompose("FusedResizeAndPadConv2D")
def resize_and_convolve(
    tf: Tf,
    x: Value,
    size: Value,
    paddings: Value,
    filter: Value,
    *,
    resize_align_corners: bool,
    mode: str,
    strides: list[int],
    padding: str,
) -> Value:
    resized = tf.cast(tf.ResizeBilinear(x, size, align_corners=resize_align_corners), x)
    return pad_and_convolve(tf, resized, paddings, filter, mode=mode, strides=strides, padding=padding)
