"""Measurement matrices: families to draw from, or the user's own array."""

from .base import Matrix
from .correlated import Correlated
from .fixed import Fixed
from .iid import IID
from .independent_rows import RowCovariances, VarianceProfile
from .kronecker import KroneckerProduct
from .partial_dft import PartialDFT
from .spectrum import RowOrthogonal, Spectrum

__all__ = [
    "IID",
    "Correlated",
    "Fixed",
    "KroneckerProduct",
    "Matrix",
    "PartialDFT",
    "RowCovariances",
    "RowOrthogonal",
    "Spectrum",
    "VarianceProfile",
]
