"""The default estimator."""

from ..method import Method
from .routes import MAX_ITER, TOL, auto

_BOTH = frozenset({"prior", "noise_var"})

METHODS = {
    "auto": Method(auto, learns=_BOTH, max_iter=MAX_ITER, tol=TOL),
}
