"""Shape inference: the order of types, the rule of each op, and the flow between ops and functions."""
