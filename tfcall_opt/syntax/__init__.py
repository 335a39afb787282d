"""MLIR's syntax: the parser and the printer, which each dialect extends with its own forms."""
