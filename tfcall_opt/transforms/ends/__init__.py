"""A model's inputs and outputs: naming its tensors, cutting it at them, fixing and renaming them."""
