"""What the verbs return, in tables, words and figures."""
