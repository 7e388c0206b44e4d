"""Models of preference."""
