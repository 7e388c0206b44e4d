"""A normal population of people's parameters, fitted by marginal likelihood."""
