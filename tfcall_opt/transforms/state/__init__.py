"""State as plain tensors: tensor lists, stacks, tensor arrays and variables, wherever they are passed."""
