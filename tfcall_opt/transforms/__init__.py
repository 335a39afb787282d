"""Whole transformations of TensorFlow programs, which several passes or a model format share."""
