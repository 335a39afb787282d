"""From a GraphDef or a SavedModel to a module."""
