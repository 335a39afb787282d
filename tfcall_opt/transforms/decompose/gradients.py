"""The ops that a model has if it computes a gradient, as a saliency map does."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.dialects.tf.layout import layout_of
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need, need_rank
from tfcall_opt.transforms.decompose.arithmetic import need_real
from tfcall_opt.transforms.decompose.networks import SELU_ALPHA, SELU_SCALE
from tfcall_opt.transforms.decompose.table import decompose


@decompose("ReluGrad")
def relu(tf: Tf, change: Value, x: Value) -> Value:
    return tf.Mul(change, tf.cast(tf.Greater(x, 0), change))


@decompose("Relu6Grad")
def relu6(tf: Tf, change: Value, x: Value) -> Value:
    return tf.Mul(change, tf.cast(tf.LogicalAnd(tf.Greater(x, 0), tf.Less(x, 6)), change))


@decompose("LeakyReluGrad")
def leaky_relu(tf: Tf, change: Value, x: Value, *, alpha: float) -> Value:
    return tf.SelectV2(tf.Greater(x, 0), change, tf.Mul(change, alpha))


@decompose("EluGrad")
def elu(tf: Tf, change: Value, y: Value) -> Value:
    return tf.SelectV2(tf.Less(y, 0), tf.Mul(tf.AddV2(y, 1), change), change)


@decompose("SeluGrad")
def selu(tf: Tf, change: Value, y: Value) -> Value:
    return tf.Mul(change, tf.SelectV2(tf.Less(y, 0), tf.AddV2(y, SELU_SCALE * SELU_ALPHA), SELU_SCALE))


@decompose("SoftplusGrad")
def softplus(tf: Tf, change: Value, x: Value) -> Value:
    return tf.Mul(change, tf.Sigmoid(x))


@decompose("SoftsignGrad")
def softsign(tf: Tf, change: Value, x: Value) -> Value:
    return tf.RealDiv(change, tf.Square(tf.AddV2(tf.Abs(x), 1)))


@decompose("SigmoidGrad")
def sigmoid(tf: Tf, y: Value, change: Value) -> Value:
    need_real(y)
    return tf.Mul(tf.Mul(change, y), tf.Sub(1, y))


@decompose("TanhGrad")
def tanh(tf: Tf, y: Value, change: Value) -> Value:
    need_real(y)
    return tf.Mul(change, tf.Sub(1, tf.Square(y)))


@decompose("SqrtGrad")
def root(tf: Tf, y: Value, change: Value) -> Value:
    need_real(y)
    return tf.RealDiv(tf.Mul(change, 0.5), y)


@decompose("RsqrtGrad")
def reciprocal_root(tf: Tf, y: Value, change: Value) -> Value:
    need_real(y)
    return tf.Mul(tf.Mul(tf.Mul(change, y), tf.Square(y)), -0.5)


@decompose("ReciprocalGrad InvGrad")
def reciprocal(tf: Tf, y: Value, change: Value) -> Value:
    need_real(y)
    return tf.Neg(tf.Mul(change, tf.Square(y)))


@decompose("BiasAddGrad")
def bias(tf: Tf, change: Value) -> Value:
    rank, layout = need_rank(change), need(layout_of(tf.source), "its data format is not known")
    return tf.Sum(change, [axis for axis in range(rank) if axis != layout.channel_axis() % rank])


@decompose("BroadcastGradientArgs")
def broadcast_axes(tf: Tf, first: Value, second: Value) -> list[Value]:
    """Each axis along which a side has size 1, unless the shapes are equal."""
    rank = tf.Maximum(tf.Size(first), tf.Size(second))
    sides = [tf.PadV2(shape, [[tf.Sub(rank, tf.Size(shape)), 0]], 1) for shape in (first, second)]
    differ = tf.Any(tf.NotEqual(*sides), [0])
    return [tf.cast(tf.Reshape(tf.Where(tf.LogicalAnd(tf.Equal(s, 1), differ)), [-1]), s) for s in sides]


@decompose("ConcatOffset")
def offsets(tf: Tf, axis: Value, *shapes: Value) -> list[Value]:
    rank = tf.Size(shapes[0])
    is_joined = tf.Equal(tf.Range(0, rank, 1), tf.FloorMod(axis, rank))
    starts = tf.SelectV2(is_joined, tf.Cumsum(tf.Pack(*shapes), 0, exclusive=True), 0)
    return tf.op("Unpack", starts, num=len(shapes))
