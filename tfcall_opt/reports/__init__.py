"""What became of each call, as diagnostics, JSON, a terminal report and a graph."""
