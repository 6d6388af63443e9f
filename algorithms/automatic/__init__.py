"""The default estimator."""

from ..method import Method
from ..problem import UNKNOWNS
from .routes import MAX_ITER, TOL, auto

METHODS = {
    "auto": Method(auto, learns=UNKNOWNS, max_iter=MAX_ITER, tol=TOL),
}
