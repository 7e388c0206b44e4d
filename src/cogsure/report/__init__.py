"""Results as text, HTML and figures. Nothing here computes an estimate."""
