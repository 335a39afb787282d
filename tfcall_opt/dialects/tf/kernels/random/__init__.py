"""Random numbers, bit for bit as TensorFlow's CPU kernels draw them."""
