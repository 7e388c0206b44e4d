"""The result of `learn`."""
