"""Maximum likelihood, and the sampling distributions of its estimates."""
