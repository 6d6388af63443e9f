"""Sparse Bayesian learning: estimators that learn a variance for each component."""

from ..method import Method

METHODS: dict[str, Method] = {}
