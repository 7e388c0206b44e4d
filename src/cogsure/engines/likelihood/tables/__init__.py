"""Likelihoods that are linear in totals by stimulus. They are quick, and have an exact KL."""
