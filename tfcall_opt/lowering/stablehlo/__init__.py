"""From tf ops to StableHLO."""
