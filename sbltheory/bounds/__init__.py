"""Cramér-Rao bounds: for the SBL model, for any Gaussian model, and under a wrong model."""

from .fisher import Information
from .gaussian import gaussian_information
from .misspecified import Mismatch, mismatched
from .precision import PrecisionError, PrecisionWarning

__all__ = [
    "Information",
    "Mismatch",
    "PrecisionError",
    "PrecisionWarning",
    "gaussian_information",
    "mismatched",
]
