"""The folders and canonicalization patterns of the tf dialect, by subject."""
