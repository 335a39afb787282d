"""Kernels that do arithmetic."""
