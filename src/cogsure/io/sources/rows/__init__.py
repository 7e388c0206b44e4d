"""Which rows of a table are used, what is joined to them, and how they are grouped."""
