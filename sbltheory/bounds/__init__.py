"""Cramér-Rao bounds: for the SBL model, for any Gaussian model, and under a wrong model."""

from .blocks import Factored, factored
from .curves import curve
from .dynamic.informations import recursive_information
from .fisher import Information
from .gaussian import gaussian_information
from .marginal import information
from .merging import partition
from .misspecified import Mismatch, mismatched
from .precision import PrecisionError, PrecisionWarning
from .signal import (
    bayesian_information,
    conditional_information,
    hybrid_information,
    lmmse_error,
    random_precision_information,
)

__all__ = [
    "Factored",
    "Information",
    "Mismatch",
    "PrecisionError",
    "PrecisionWarning",
    "bayesian_information",
    "conditional_information",
    "curve",
    "factored",
    "gaussian_information",
    "hybrid_information",
    "information",
    "lmmse_error",
    "mismatched",
    "partition",
    "random_precision_information",
    "recursive_information",
]
