"""The two source papers' studies."""
