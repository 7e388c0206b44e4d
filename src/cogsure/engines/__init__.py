"""Engines: each turns a model and data, or a design, into a `Distribution`."""
