"""Numerical building blocks with no knowledge of the model."""
