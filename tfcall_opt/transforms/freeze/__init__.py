"""Turning the variables that nothing writes into constants."""
