"""Checkpoints: an index, and shards of tensor data."""
