"""Sparse Bayesian learning: estimators that learn a variance for each component."""

from functools import partial

from ..method import Method
from ..problem import UNKNOWNS
from . import methods
from .fast import fast_sbl

_learned = partial(Method, told="noise", learns=UNKNOWNS, max_iter=10_000, tol=1e-4)

METHODS: dict[str, Method] = {
    "em-sbl": _learned(methods.em_sbl),
    "mackay-sbl": _learned(methods.mackay_sbl),
    "fast-vb-sbl": _learned(methods.fast_vb_sbl),
    "if-sbl": _learned(methods.if_sbl),
    "save-sbl": _learned(methods.save_sbl),
    "bp-sbl": _learned(methods.bp_sbl),
    "gamp-sbl": _learned(methods.gamp_sbl),
    "svd-gamp-sbl": _learned(methods.svd_gamp_sbl),
    "utamp-sbl": _learned(methods.utamp_sbl),
    "gvamp-sbl": _learned(methods.gvamp_sbl),
    "fast-sbl": _learned(fast_sbl, max_iter=100_000, tol=1e-3),
}
