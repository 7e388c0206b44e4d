"""A distribution as the verbs return it."""
