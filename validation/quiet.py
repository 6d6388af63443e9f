"""Runs that are cut short on purpose, or that count whether or not they converge."""

import warnings
from contextlib import AbstractContextManager
from typing import Any

from sbltheory import algorithms
from sbltheory.errors import ConvergenceWarning


def quietly() -> AbstractContextManager[Any]:
    """A block in which an estimator that does not converge gives no warning."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def solve_quietly(A: Any, y: Any, method: str, **options: Any) -> algorithms.Estimate:
    with quietly():
        return algorithms.solve(A, y, method, **options)
