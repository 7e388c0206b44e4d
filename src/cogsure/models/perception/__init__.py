"""Models of detection and categorization."""
