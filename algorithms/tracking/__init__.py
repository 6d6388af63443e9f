"""Filters, smoothers and trackers that learn. :func:`track` runs any of them by name."""

from .general.fit import StateSpaceFit, fit_state_space
from .general.information import state_space_information
from .general.kalman import States, kalman
from .general.state_space import StateSpace
from .result import Track
from .stream import Tracker
from .table import TRACKERS
from .track import track

__all__ = [
    "TRACKERS",
    "StateSpace",
    "StateSpaceFit",
    "States",
    "Track",
    "Tracker",
    "fit_state_space",
    "kalman",
    "state_space_information",
    "track",
]
