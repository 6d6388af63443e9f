"""Filters, smoothers and trackers that learn. :func:`track` runs any of them by name."""

from .result import Track
from .table import TRACKERS
from .track import track

__all__ = ["TRACKERS", "Track", "track"]
