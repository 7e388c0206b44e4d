"""Models made from a user's functions."""
