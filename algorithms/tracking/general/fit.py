"""Maximum likelihood for a state-space model whose arrays depend on parameters."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.bounds import Information
from sbltheory.bounds.derivatives import probe
from sbltheory.bounds.formulas import Point
from sbltheory.errors import ConvergenceWarning
from sbltheory.fields import Array

from ...estimate import Status
from .information import Builder, Derivatives, built
from .kalman import log_evidence
from .state_space import StateSpace


@dataclass(frozen=True, eq=False, repr=False)
class StateSpaceFit:
    theta: Array
    model: StateSpace
    log_evidence: float
    status: Status
    iterations: int
    _derivatives: Derivatives

    @cached_property
    def information(self) -> Information:
        """The exact information at ``theta``; its ``crb()`` are the squared standard errors."""
        return self._derivatives.information()

    def __repr__(self) -> str:
        pairs = zip(self._derivatives.names, self.theta, strict=True)
        values = ", ".join(f"{name} = {value:.6g}" for name, value in pairs)
        return f"{self.status} at iteration {self.iterations}: {values}"


def fit_state_space(
    build: Builder, Y: ArrayLike, theta: Any, *, max_iter: int = 100, tol: float = 1e-4
) -> StateSpaceFit:
    """Climb the likelihood from ``theta`` to a local maximum, by Fisher scoring.

    ``build`` takes the vector of parameters and returns a :class:`StateSpace`. Points at which
    it raises ``ValueError``, as for a negative variance, are avoided. The fit has converged
    when a full step is shorter than ``tol`` standard errors.

    Examples
    --------
    >>> def level(theta):
    ...     return StateSpace(transition=1, process_cov=0, observation=1, noise_cov=theta[1],
    ...                       initial_mean=theta[0], initial_cov=0)
    >>> fit_state_space(level, [1, 2, 6], {"level": 0, "noise_var": 1}).theta.round(3)
    array([3.   , 4.667])
    """
    point, max_iter = Point.checked(theta), checks.count("max_iter", max_iter)
    tol, values = checks.fraction("tol", tol), point.values
    data, field = built(build, values).checked_data(Y)

    def height(at: Array) -> Array:
        model = built(build, at)
        return np.array(log_evidence(model, *model.checked_data(data)))

    level, here = float(height(values)), Derivatives(build, point, values, data, field)
    status: Status = "max_iter"
    for iteration in range(1, max_iter + 1):  # noqa: B007
        gradient, root = here.score()
        step = _newton(root, gradient)
        if gradient @ step <= tol**2:
            status = "converged"
            break
        step = _inside(build, values, step, root, gradient)
        rise = gradient @ step
        for _ in range(40):
            reached = float(probe(height, values + step))
            if reached > level + 0.1 * rise - 1e-13 * abs(level):
                break
            step, rise = step / 2, rise / 2
        else:
            break
        try:
            here = Derivatives(build, point, values + step, data, field)
        except ValueError:
            break  # at the edge of the model's domain
        values, level = values + step, reached
        if rise <= 1e-3 * tol**2:
            break
    if status != "converged":
        message = (
            f"fit_state_space found no maximum in {iteration} iterations; it may lie at the edge "
            "of the model's domain, as at a variance of zero"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return StateSpaceFit(values.copy(), here.model, level, status, iteration, here)


def _newton(root: Array, gradient: Array) -> Array:
    """The scoring step, in the directions that the data inform, whatever the units."""
    scale = np.linalg.norm(root, axis=0)
    scale[scale == 0] = 1
    inverse = np.linalg.pinv(root / scale, rtol=1e-7)
    return inverse @ (inverse.T @ (gradient / scale)) / scale


def _inside(build: Builder, theta: Array, step: Array, root: Array, gradient: Array) -> Array:
    """Shorten each coordinate that alone would leave the domain, and solve again for the rest."""

    def is_valid(move: Array) -> bool:
        return bool(np.isfinite(probe(lambda at: np.array(built(build, at).m), theta + move)))

    step, is_held = step.copy(), np.zeros(len(step), bool)
    for index, axis in enumerate(np.eye(len(step))):
        for _ in range(200):
            if is_valid(1.25 * step * axis):
                break
            step[index], is_held[index] = step[index] / 2, True
    if is_held.any() and not is_held.all():
        free = root[:, ~is_held]
        rest = gradient[~is_held] - free.T @ (root[:, is_held] @ step[is_held])
        step[~is_held] = _newton(free, rest)
    return step
