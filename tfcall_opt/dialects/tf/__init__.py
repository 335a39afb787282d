"""TensorFlow's dialects. The tf dialect itself has no custom syntax, and accepts ops that the table lacks."""
