"""The ops that kernels cannot compute: those with a state, and those on handles and variants."""
