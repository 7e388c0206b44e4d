"""Tests of what the EZ diffusion models assume."""
