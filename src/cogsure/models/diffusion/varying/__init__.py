"""A diffusion whose bounds and drift change with time."""
