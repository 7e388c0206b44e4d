"""From people to populations."""
