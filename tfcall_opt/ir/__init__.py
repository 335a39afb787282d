"""The intermediate representation: operations, values, types and attributes."""
