"""Estimates, stopping rules and the next stimulus while an experiment runs."""
