"""Results as the plain data that a saved file holds, and back."""
