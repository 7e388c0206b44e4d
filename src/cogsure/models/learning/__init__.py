"""Models that learn from trial to trial."""
