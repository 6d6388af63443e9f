"""The theorem-vs-simulation report."""

from .report import Report
from .run import validate

__all__ = ["Report", "validate"]
