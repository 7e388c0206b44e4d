"""Analyses of data and of distributions, on arrays."""
