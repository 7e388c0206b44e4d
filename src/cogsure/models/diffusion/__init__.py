"""Diffusion models of choices and response times."""
