"""Norms."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.rewrite.expressions import need
from tfcall_opt.transforms.decompose.arithmetic import is_float
from tfcall_opt.transforms.decompose.table import decompose


@decompose("EuclideanNorm")
def norm(tf: Tf, x: Value, axes: Value, *, keep_dims: bool) -> Value:
    need(is_float(x), "its operand is not of floats")
    wide = x if x.type.dtype == "float64" else tf.cast(x, "float32")
    return tf.cast(tf.Sqrt(tf.Sum(tf.Square(wide), axes, keep_dims=keep_dims)), x)
