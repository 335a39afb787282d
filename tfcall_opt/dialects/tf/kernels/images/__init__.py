"""Kernels of `tf.image`."""
