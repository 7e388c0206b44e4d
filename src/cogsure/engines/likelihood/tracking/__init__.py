"""A likelihood model's posterior while an experiment runs."""
