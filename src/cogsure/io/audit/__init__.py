"""Whether the rows that were read are what they were taken for."""
