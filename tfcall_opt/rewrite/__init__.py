"""Transformations that know no dialect."""
