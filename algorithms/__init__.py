"""Estimators that take data. :func:`solve` runs any of them by name.

``SBLRegressor`` needs scikit-learn, so it is imported on first use and is not in ``__all__``.
"""

from typing import TYPE_CHECKING, Any

from .convergence import Convergence, convergence
from .estimate import Estimate
from .prepared import PreparedMatrix
from .progress import showing_progress
from .shrinkage import Kernel, KernelEstimate, james_stein, kernel_regression
from .solve import METHODS, solve

if TYPE_CHECKING:
    from .regressor import SBLRegressor as SBLRegressor

__all__ = [
    "METHODS",
    "Convergence",
    "Estimate",
    "Kernel",
    "KernelEstimate",
    "PreparedMatrix",
    "convergence",
    "james_stein",
    "kernel_regression",
    "showing_progress",
    "solve",
]


def __getattr__(name: str) -> Any:
    if name != "SBLRegressor":
        raise AttributeError(f"module 'sbltheory.algorithms' has no attribute {name!r}")
    from .regressor import SBLRegressor

    return SBLRegressor
