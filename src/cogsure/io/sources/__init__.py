"""Any file or data frame as a table."""
