"""The likelihood of choices and their RTs, with contaminants, deadlines and cut-offs."""
