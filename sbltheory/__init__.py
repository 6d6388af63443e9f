"""The theory of sparse Bayesian learning: predicted errors, and simulations that check them.

Describe a problem as a :class:`Model`, then call :func:`predict` or :func:`curve`. Estimators are
in :mod:`sbltheory.algorithms`; Monte Carlo and the report are in :mod:`sbltheory.validation`.
"""

from . import equivalents, matrices, priors
from .errors import AssumptionError, ConvergenceError, ConvergenceWarning
from .files import load
from .model import Draw, Model
from .plotting import plot
from .prediction.curve import curve
from .prediction.predict import Prediction, predict

__version__ = "0.1.0"

__all__ = [
    "AssumptionError",
    "ConvergenceError",
    "ConvergenceWarning",
    "Draw",
    "Model",
    "Prediction",
    "curve",
    "equivalents",
    "load",
    "matrices",
    "plot",
    "predict",
    "priors",
]
