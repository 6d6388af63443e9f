"""The theorem-vs-simulation report."""

from .report import Report
from .run import validate
from .selection import builtin_checks

__all__ = ["Report", "builtin_checks", "validate"]
