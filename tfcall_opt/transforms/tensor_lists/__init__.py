"""Tensor lists as buffers."""
