"""From a module to a GraphDef or a SavedModel."""
