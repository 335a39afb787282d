"""MLIR text as a file: its pieces, aliases and resources."""
