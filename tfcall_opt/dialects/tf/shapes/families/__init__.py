"""The shape rules, by family of ops. Importing a module enters its rules in the tables of `site`."""
