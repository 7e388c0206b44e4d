"""What follows from distributions and fits, on arrays and for any kind of model."""
