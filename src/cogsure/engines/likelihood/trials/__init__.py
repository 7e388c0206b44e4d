"""Likelihoods that see each trial, in order."""
