"""What one route of ``auto`` offers."""

from collections.abc import Callable
from typing import NamedTuple

from ..problem import Fit


class Candidate(NamedTuple):
    """Routes compete by ``log_evidence``, and only the winner is asked for its ``fit``."""

    log_evidence: float
    """An approximation to ln p(y) under the route's own prior."""
    fit: Callable[[], Fit]
