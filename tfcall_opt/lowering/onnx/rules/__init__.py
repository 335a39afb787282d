"""The rules that convert tf ops to onnx ops, by family."""
