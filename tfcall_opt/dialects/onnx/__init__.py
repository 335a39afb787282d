"""The onnx dialect: its ops, what ONNX Runtime has kernels for, and ONNX's own schemas."""
