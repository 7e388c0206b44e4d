"""Linear effects across cells."""
