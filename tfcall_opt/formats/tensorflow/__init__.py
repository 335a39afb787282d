"""TensorFlow's protobuf formats: GraphDefs, SavedModels and checkpoints."""
