"""The result of `fit`."""
