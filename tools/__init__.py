"""Programs for working on tfcall-opt. Run each from the checkout, as `python -m tools.NAME`."""
