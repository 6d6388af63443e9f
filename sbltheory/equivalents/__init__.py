"""Deterministic equivalents: what the LMMSE posterior looks like for a large random matrix.

:func:`equivalent` takes a model. The other forms take plain arrays, with ``variances`` holding
the m prior variances; options such as ``field`` and ``target`` are passed on.

>>> round(iid([1.0] * 100, n=100, noise_var=1.0).mse, 6)
0.618034
"""

from .families import equivalent, general, iid, kronecker, right_invariant, variance_profile
from .quadratic_form import quadratic_form
from .reported import bp_variances, mean_field_variances
from .result import Equivalent

__all__ = [
    "Equivalent",
    "bp_variances",
    "equivalent",
    "general",
    "iid",
    "kronecker",
    "mean_field_variances",
    "quadratic_form",
    "right_invariant",
    "variance_profile",
]
