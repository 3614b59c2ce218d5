"""Discrete samplers: integer laws, counts, permutations and masks."""
