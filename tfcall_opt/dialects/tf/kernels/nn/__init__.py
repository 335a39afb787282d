"""Kernels of the layers of networks."""
