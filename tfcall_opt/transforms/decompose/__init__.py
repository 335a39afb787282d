"""tf ops in terms of simpler tf ops, for the interpreter and for every lowering."""
