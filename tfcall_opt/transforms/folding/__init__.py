"""Which ops on constants are replaced by their results."""
