"""Estimators that take data. :func:`solve` runs any of them by name.

``SBLRegressor`` needs scikit-learn, so it is imported on first use and is not in ``__all__``.
"""

from typing import TYPE_CHECKING, Any

from .dictionary import (
    DICTIONARY_METHODS,
    FactorMatch,
    LearnedDictionary,
    learn_dictionary,
    match_factors,
)
from .estimate import Estimate
from .prepared import PreparedMatrix
from .progress import showing_progress
from .shrinkage import Kernel, KernelEstimate, james_stein, kernel_regression
from .solve import METHODS, solve
from .stability import Convergence, convergence
from .tracking import (
    TRACKERS,
    States,
    StateSpace,
    StateSpaceFit,
    Track,
    Tracker,
    fit_state_space,
    kalman,
    state_space_information,
    track,
)

if TYPE_CHECKING:
    from .regressor import SBLRegressor as SBLRegressor

__all__ = [
    "DICTIONARY_METHODS",
    "METHODS",
    "TRACKERS",
    "Convergence",
    "Estimate",
    "FactorMatch",
    "Kernel",
    "KernelEstimate",
    "LearnedDictionary",
    "PreparedMatrix",
    "StateSpace",
    "StateSpaceFit",
    "States",
    "Track",
    "Tracker",
    "convergence",
    "fit_state_space",
    "james_stein",
    "kalman",
    "kernel_regression",
    "learn_dictionary",
    "match_factors",
    "showing_progress",
    "solve",
    "state_space_information",
    "track",
]


def __getattr__(name: str) -> Any:
    if name != "SBLRegressor":
        raise AttributeError(f"module 'sbltheory.algorithms' has no attribute {name!r}")
    from .regressor import SBLRegressor

    return SBLRegressor
