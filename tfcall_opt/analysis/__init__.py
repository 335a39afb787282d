"""Questions about the IR that change nothing: calls, dominance, effects and validity."""
