"""Files and data frames to arrays, and tables back to files."""
