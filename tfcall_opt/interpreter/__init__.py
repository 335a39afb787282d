"""Running a module on numpy arrays, as TensorFlow may run it."""
