"""A table's columns as a model needs them."""
