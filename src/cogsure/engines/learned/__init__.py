"""A simulator's inverse, learned from its runs."""
