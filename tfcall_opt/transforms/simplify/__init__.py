"""The steps of `--simplify`. Each has a pass of its own too."""
