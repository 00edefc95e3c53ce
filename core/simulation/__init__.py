"""Simulated marrow and blood, with the truth known for every cell."""
