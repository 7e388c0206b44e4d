"""Measurements of cogsure's coverage, accuracy and speed: `python -m benchmarks` lists them.

`harness/` runs a part, `plain/` holds models and baselines that share no code with cogsure's own,
and each other folder holds the parts on one subject.
"""
