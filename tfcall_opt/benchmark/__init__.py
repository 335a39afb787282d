"""`python -m tfcall_opt.benchmark`: our time and memory beside those of mlir-opt and TensorFlow."""
