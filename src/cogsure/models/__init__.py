"""Each model's equations, exact simulator and columns, by subject."""
