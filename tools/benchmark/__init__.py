"""`python -m tools.benchmark`: our time and memory beside those of mlir-opt and TensorFlow."""
