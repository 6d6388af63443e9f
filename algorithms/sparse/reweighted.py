"""Concave penalties, lowered by a sequence of weighted LASSO or ridge problems."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array, adjoint

from ..loop import Schedule, energy
from ..problem import Fit, Problem
from .certified import follow
from .fista import minimise
from .lasso import tune
from .normalised import FLOOR, Normalised, norms

# The noise is estimated anew only this often, so that the cost stops changing.
_NOISE_ROUNDS = 10
_OFFSET = 0.1
_DEAD = 1e-3
_FADING = 0.99
_RIDGE = 1e-14


def reweighted_l1(problem: Problem, schedule: Schedule) -> Fit:
    """A local minimum of ``½‖y − A x‖² + τ ε Σ ln(1 + ‖a_i‖ ‖x_i‖ / ε)``, from the tuned LASSO."""
    data = Normalised(problem)
    tuned = tune(data)
    inner = replace(schedule, max_iter=200, tol=schedule.tol / 100, keep_history=False)
    typical = np.sqrt(energy(tuned.x) / (np.count_nonzero(norms(tuned.x)) or 1))

    def iterates(x: Array, noise: float) -> Iterator[Array]:
        for count in range(schedule.max_iter + 1):
            threshold = data.threshold(noise)
            offset = max(threshold, _OFFSET * typical)
            fit = minimise(data, threshold * offset / (offset + norms(x)), x, inner)
            yield fit.mean
            if fit.status == "converged" and _is_steady(x, fit.mean, schedule):
                return
            x = fit.mean
            if count < _NOISE_ROUNDS:
                noise = data.noise_left(x)

    fit = follow(iterates(tuned.x, tuned.noise), tuned.x, schedule)
    return data.restore(fit, data.noise_left(fit.mean))


def focuss(problem: Problem, schedule: Schedule, *, exponent: float = 0.8) -> Fit:
    """A fixed point for ``½‖y − A x‖² + (λ/p) Σ (‖a_i‖ ‖x_i‖)ᵖ``, from a ridge estimate.

    λ is such that, for orthogonal columns, the components above the noise threshold survive.
    """
    exponent = checks.number("exponent", exponent)
    if not 0 <= exponent < 1:
        raise ValueError(
            f'exponent must be at least 0 and below 1, got {exponent:g}; 1 is the "lasso"'
        )
    data = Normalised(problem)
    A = data.dense()

    def iterates(noise: float) -> Iterator[Array]:
        x, sizes = data.zeros(), np.ones(data.m)
        threshold = data.threshold(noise)
        smallest = threshold * (1 - exponent) / (2 - exponent)
        penalty = (threshold - smallest) * smallest ** (1 - exponent)
        while True:
            support = np.flatnonzero(sizes > _DEAD * smallest)
            roots = sizes[support] ** (1 - exponent / 2)
            last, x = x, data.zeros()
            x[support] = roots[:, None] * _ridge(A[:, support] * roots, data.y, penalty)
            before, sizes = sizes, norms(x)
            yield x
            # A component on its way to zero is too small to show in the size of the step.
            if _is_steady(last, x, schedule) and (sizes >= _FADING * before).all():
                return

    noise = tune(data).noise if data.noise is None else data.noise
    fit = follow(iterates(noise), data.zeros(), schedule)
    return data.restore(fit, data.noise_left(fit.mean))


def _ridge(A: Array, y: Array, penalty: float) -> Array:
    """``(Aᴴ A + penalty)⁻¹ Aᴴ y``, through the smaller Gram matrix."""
    is_wide = A.shape[1] > len(A)
    gram = A @ adjoint(A) if is_wide else adjoint(A) @ A
    gram = gram + np.diag(penalty + _RIDGE * gram.diagonal())
    if is_wide:
        return adjoint(A) @ np.linalg.solve(gram, y)
    return np.linalg.solve(gram, adjoint(A) @ y)


def _is_steady(last: Array, x: Array, schedule: Schedule) -> bool:
    return energy(x - last) <= max(schedule.tol, FLOOR) ** 2 * energy(x)
