"""The op tables: MLIR's facts about each op, and TensorFlow's OpDefs."""
