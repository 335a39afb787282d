"""The tf_device dialect."""
