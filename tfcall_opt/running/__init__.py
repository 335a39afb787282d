"""Answering requests with a model, and comparing the answers of two."""
