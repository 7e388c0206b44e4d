"""Formulas inside the likelihood: all of a person's cells, fitted together."""
