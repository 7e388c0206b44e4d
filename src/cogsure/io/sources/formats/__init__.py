"""Each kind of file or frame, as a `Part` of a table."""
