"""Kernels that move, pick, count or sort the elements of dense tensors."""
