"""Graphs with v1 control flow, where a value also says whether its node runs."""
