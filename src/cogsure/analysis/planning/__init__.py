"""What a study would find, before it is run."""
