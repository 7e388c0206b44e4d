"""One file a model: its equations, sampling laws and exact simulator."""
