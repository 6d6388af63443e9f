"""The predictors for a dynamic model, by name."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import AssumptionError
from ..prediction.request import Errors, Request
from ..priors import BernoulliGaussian
from .routes import tracking_errors
from .task import Task


def kalman(request: Request) -> Errors:
    """The Kalman filter or smoother, which uses the prior's covariance alone."""
    return tracking_errors(Task(request))


def oracle_kalman(request: Request) -> Errors:
    """The same, told the support."""
    return tracking_errors(Task(request, knows_support=True))


def diagonal_kalman(request: Request) -> Errors:
    """The filter that keeps only each component's own variance from step to step."""
    return tracking_errors(Task(request, is_diagonal=True))


def hybrid_bound(request: Request) -> Errors:
    """The least error with the support known, and the true autocorrelation too."""
    return tracking_errors(Task(request, knows_support=True, is_optimal=True))


def bayesian_bound(request: Request) -> Errors:
    """The inverse of the recursive Bayesian information."""
    if isinstance(request.model.prior, BernoulliGaussian):
        raise AssumptionError(
            f"the Bayesian bound is given for a Gaussian prior, not {request.model.prior!r}; "
            'for a sparse one, "hybrid-crb" applies'
        )
    return hybrid_bound(request)


def without_memory(errors: Callable[[Request], Errors], request: Request) -> Errors:
    """A static estimator, applied to each step's own measurement."""
    assert request.timing is not None
    if request.timing.model.steps or (request.timing.lags < 0).any():
        raise AssumptionError(
            'a static method is not predicted for a forecast or a (T, n, m) array; "kalman" applies'
        )
    return errors(replace(request, timing=None))


def no_bound(request: Request) -> Errors:
    raise AssumptionError(
        'this bound is for one measurement; over time, "bayesian-crb" and "hybrid-crb" apply'
    )


def needs_dynamics(request: Request) -> Errors:
    raise ValueError('a tracker needs a DynamicModel; for a Model, "lmmse" and "oracle" apply')


TRACKING: dict[str, Callable[[Request], Errors]] = {
    "kalman": kalman,
    "oracle-kalman": oracle_kalman,
    "diagonal-kalman": diagonal_kalman,
}
TRACKING_BOUNDS: dict[str, Callable[[Request], Errors]] = {
    "bayesian-crb": bayesian_bound,
    "hybrid-crb": hybrid_bound,
}
