"""Declaring, naming and running passes."""
