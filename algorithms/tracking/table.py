"""The trackers by name."""

import numpy as np

from .autoregression import Given
from .exact.steps import CovarianceStep
from .method import TrackingMethod
from .online.diagonal import DiagonalFilter, ExactSolver
from .online.engine import Engine, Told
from .online.full import FullFilter


def _kalman(given: Given, depth: int) -> Engine:
    start = np.zeros(given.m, given.dtype)
    return Told(given, given.dynamics(), FullFilter(start, depth, CovarianceStep))


def _diagonal_kalman(given: Given, depth: int) -> Engine:
    start = np.zeros(given.m, given.dtype)
    return Told(given, given.dynamics(), DiagonalFilter(start, depth, ExactSolver()))


TRACKERS = {
    "kalman": TrackingMethod(_kalman, told="model", smooths="exactly"),
    "diagonal-kalman": TrackingMethod(_diagonal_kalman, told="model", smooths="by its chain"),
}
