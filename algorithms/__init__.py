"""Estimators that take data. :func:`solve` runs any of them by name."""

from .estimate import Estimate
from .prepared import PreparedMatrix
from .solve import METHODS, solve

__all__ = ["METHODS", "Estimate", "PreparedMatrix", "solve"]
