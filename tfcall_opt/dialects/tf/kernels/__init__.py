"""What each stateless op computes, on numpy. `lookup.py` is the way in."""
