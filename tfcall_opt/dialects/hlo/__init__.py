"""StableHLO's dialects."""
