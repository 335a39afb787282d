"""What the command does around a pipeline: arguments, files, workers and instrumentation."""
