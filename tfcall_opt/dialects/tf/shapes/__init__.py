"""Shape inference: what is known of a value, the rule of each op, and the flow between ops and functions."""
