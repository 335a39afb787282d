"""Ops that have a later version."""
