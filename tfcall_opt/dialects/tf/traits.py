"""Kinds of tf ops that several passes ask about. Each kind is listed here and nowhere else."""

from __future__ import annotations

from tfcall_opt.ir.core import Value

# Each operand comes out unchanged, as the result of the same index. That does not make them needless: the
# identity of a reference is a read of its variable, and some change gradients or copy a buffer.
IDENTITIES = (
    *("tf.Identity", "tf.IdentityN", "tf.Snapshot"),
    *("tf.StopGradient", "tf.PreventGradient"),
)
# These hand on a handle or a reference in the same way. A handle's cast only changes what its type says.
ALIASES = (*IDENTITIES, "tf.RefIdentity", "tf.Cast")
# The first operand's elements, in their order, in another shape.
RESHAPING = ("tf.Reshape", "tf.Squeeze", "tf.ExpandDims")
# Attributes that only advise the runtime. Two ops that differ in nothing else give the same.
HINTS = ("_class", "_output_shapes")


def before_identities(value: Value) -> Value:
    """The value that any number of identities hand on as `value`."""
    seen = {value}
    while value.op is not None and value.op.name in IDENTITIES and value.index < len(value.op.operands):
        value = value.op.operands[value.index]
        # In a graph region, an op may be its own operand.
        if value in seen:
            break
        seen.add(value)
    return value
