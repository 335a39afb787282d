"""From tf ops to onnx ops."""
