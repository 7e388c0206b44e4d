"""The results of the verbs that plan a study, or test against what a design would give."""
