"""The theory of sparse Bayesian learning: predicted errors, and simulations that check them.

Describe a problem as a :class:`Model` or a :class:`DynamicModel`, then call :func:`predict` or
:func:`curve`. Estimators are in :mod:`sbltheory.algorithms`; Monte Carlo and the report are
in :mod:`sbltheory.validation`.
"""

from . import (
    bounds,
    equivalents,
    free_energy,
    hyperparameters,
    kronecker,
    matrices,
    outputs,
    priors,
)
from .dynamic import Autocorrelation, DynamicModel, Jakes
from .errors import AssumptionError, ConvergenceError, ConvergenceWarning
from .files import load
from .identifiability import identify
from .model import Draw, Model
from .plotting import plot, plot_phase_diagram
from .prediction.curve import curve
from .prediction.landscape import landscape
from .prediction.predict import Prediction, predict
from .prediction.require import require
from .prediction.threshold import threshold

__version__ = "0.1.0"

__all__ = [
    "AssumptionError",
    "Autocorrelation",
    "ConvergenceError",
    "ConvergenceWarning",
    "Draw",
    "DynamicModel",
    "Jakes",
    "Model",
    "Prediction",
    "bounds",
    "curve",
    "equivalents",
    "free_energy",
    "hyperparameters",
    "identify",
    "kronecker",
    "landscape",
    "load",
    "matrices",
    "outputs",
    "plot",
    "plot_phase_diagram",
    "predict",
    "priors",
    "require",
    "threshold",
]
