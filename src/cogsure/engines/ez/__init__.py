"""Estimates from summaries in closed form, with the EZ bootstrap."""
