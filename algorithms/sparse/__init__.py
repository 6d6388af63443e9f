"""Sparse estimators outside SBL: convex, reweighted and greedy."""

from functools import partial

from ..method import Method
from .constrained import basis_pursuit, dantzig
from .greedy import cosamp, matching_pursuit, omp
from .lasso import lasso
from .reweighted import focuss, reweighted_l1
from .spice import spice

_method = partial(Method, learns=frozenset({"noise_var"}))

METHODS: dict[str, Method] = {
    "spice": _method(spice, tol=1e-9),
    "lasso": _method(lasso, tol=1e-9),
    "reweighted-l1": _method(reweighted_l1),
    "basis-pursuit": _method(basis_pursuit, tol=1e-9),
    "dantzig": _method(dantzig, tol=1e-9),
    "focuss": _method(focuss, max_iter=5000),
    "matching-pursuit": _method(matching_pursuit, max_iter=100_000),
    "omp": _method(omp, max_iter=100_000),
    "cosamp": _method(cosamp),
}
