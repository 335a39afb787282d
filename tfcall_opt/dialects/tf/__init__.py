"""The tf dialect. Its ops have no custom syntax, and one that the op table lacks is still accepted."""

from tfcall_opt.dialects.tf import effects, inlining, verifiers
from tfcall_opt.dialects.tf.ops import tf

__all__ = ["effects", "inlining", "tf", "verifiers"]
