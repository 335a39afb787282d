"""MLIR's own dialects."""
