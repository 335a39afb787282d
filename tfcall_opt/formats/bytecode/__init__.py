"""MLIR bytecode: reading and writing."""
