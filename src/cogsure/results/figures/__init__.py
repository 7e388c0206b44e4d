"""Figures, from plain arrays and tables."""
