"""Plans, tests and comparisons"""
