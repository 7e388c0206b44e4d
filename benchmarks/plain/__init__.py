"""Simulators and baselines that share no code with cogsure, and the experiments made of them."""
