"""The Kalman filter and smoother for a :class:`StateSpace`."""

import contextlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sbltheory.fields import Array, Field

from ..exact import diagonal_motion
from ..exact.moments import Moments, log_density, moments
from ..exact.steps import CancellationError
from ..inputs import lag_of
from .diffuse import diffuse_moments, first_values
from .state_space import StateSpace


@dataclass(frozen=True, eq=False, repr=False)
class States:
    """The posterior of every state. Row t is for x_t, whatever the lag."""

    mean: Array
    variance: Array
    """Shape (T, m); ``inf`` for a diffuse state that the data have not yet fixed."""
    covariance: Array | None
    """Shape (T, m, m), with ``covariances=True``."""
    lag_one_covariance: Array | None
    """Entry t is ``Cov(x_{t+1}, x_t)``, given the data that row t + 1 uses."""
    log_evidence: float
    """ln p(Y). Diffuse states have a prior density of 1. NaN if Y has no density."""
    field: Field
    lag: int | None

    def __repr__(self) -> str:
        steps, m = self.mean.shape
        return (
            f"{steps} steps of {m} states, lag {self.lag}, log evidence {self.log_evidence:.6g}, "
            f"{self.field}"
        )


def checked_model(model: object, name: str = "model") -> StateSpace:
    if not isinstance(model, StateSpace):
        raise ValueError(f"{name} must be a StateSpace, got {type(model).__name__}")
    return model


def kalman(
    model: StateSpace, Y: ArrayLike, *, lag: int | None = 0, covariances: bool = False
) -> States:
    """The exact posterior of each x_t given the data up to step ``t + lag``.

    Y is (T, n), with NaN where a value is missing. A lag of 0 filters, a negative one forecasts,
    and None smooths fully. No m by m matrix is held per step unless ``covariances`` asks for it.

    Examples
    --------
    >>> model = StateSpace(transition=2, process_cov=1, observation=1, noise_cov=1, initial_cov=1)
    >>> states = kalman(model, [1, 4], lag=None, covariances=True)
    >>> states.mean.ravel(), states.variance.ravel(), states.lag_one_covariance.ravel()
    (array([1.25, 3.25]), array([0.25, 0.75]), array([0.25]))
    """
    data, field = checked_model(model).checked_data(Y)
    lag, start = lag_of(lag), np.zeros((model.m, 1), data.dtype)
    if len(model.diffuse):
        stages = model.stages(data)
        found, evidence = diffuse_moments(stages, start, model.diffuse, lag, covariances, field)
    else:
        quick = _quickly_smoothed(model, data) if lag is None and not covariances else None
        found = quick or moments(model.stages(data), start, lag, covariances=covariances)
        evidence = log_density(found.whites, found.log_dets, field)
    mean = np.ascontiguousarray(found.mean[..., 0])
    return States(mean, found.variance, found.covariance, found.lag_one, evidence, field, lag)


def log_evidence(model: StateSpace, Y: Array, field: Field) -> float:
    """That of :func:`kalman` for checked data, without the states."""
    stages, start = model.stages(Y), np.zeros((model.m, 1), Y.dtype)
    if len(model.diffuse):
        return first_values(stages, start, model.diffuse, field)[2]
    found = moments(stages, start, None, first=len(stages) - 1)
    return log_density(found.whites, found.log_dets, field)


def _quickly_smoothed(model: StateSpace, Y: Array) -> Moments | None:
    """If all but the observation is constant and diagonal, and the state has a mean of zero."""
    arrays, diagonals = model.arrays, []
    for name in ("transition", "process_cov", "initial_cov", "noise_cov"):
        diagonals.append(arrays[name] if arrays[name].ndim == 1 else arrays[name].diagonal())
        if model.varies(name) or np.count_nonzero(arrays[name]) > np.count_nonzero(diagonals[-1]):
            return None
    (f, q, p, noise), A = diagonals, np.ascontiguousarray(arrays["observation"], Y.dtype)
    has_mean = arrays["drift"].any() or arrays["initial_mean"].any()
    if not has_mean and abs(f).max() <= 1 and diagonal_motion.is_affordable(A, len(Y)):
        with contextlib.suppress(CancellationError):
            return diagonal_motion.smooth(f, q.real, p.real, noise.real, A, Y - arrays["offset"])
    return None
