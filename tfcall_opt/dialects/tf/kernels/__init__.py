"""Evaluating tf ops on constants, by family."""
