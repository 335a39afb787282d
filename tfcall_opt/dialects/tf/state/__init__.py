"""Variables, handles, tables and initializers, and the effects that ops have on them."""
