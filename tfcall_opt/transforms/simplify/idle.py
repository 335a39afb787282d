"""Moved."""

from tfcall_opt.dialects.tf.patterns.matching import takes_any_shape

__all__ = ["takes_any_shape"]
