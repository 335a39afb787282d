"""How deep IR may nest. Within these limits, code may recurse without exhausting Python's stack."""

MAX_REGION_DEPTH = 128
MAX_ATTRIBUTE_DEPTH = 100
