"""Processing-tree models of memory."""
