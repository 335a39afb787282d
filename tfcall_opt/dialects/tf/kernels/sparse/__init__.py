"""Kernels on sparse and ragged tensors."""
