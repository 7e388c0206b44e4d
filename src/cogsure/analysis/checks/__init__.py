"""Whether a fit or a design can be trusted."""
