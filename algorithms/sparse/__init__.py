"""Sparse estimators outside SBL: convex, reweighted and greedy."""

from ..method import Method

METHODS: dict[str, Method] = {}
