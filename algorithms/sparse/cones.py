"""A primal-dual interior-point method for sums of norms under linear constraints.

A point of a cone is a row ``(t, x)`` with ``‖x‖ ≤ t``; t is real even in a complex array. The
steps are Mehrotra's predictor and corrector in the Nesterov–Todd scaling.
"""

from collections.abc import Iterator

import numpy as np

from sbltheory.fields import Array, adjoint

from ..loop import energy
from .normalised import norms
from .radial import inner, radial_solver

_TO_BOUNDARY = 0.98
_REFINEMENTS = 3
_RIDGE = 1e-14
# Where rounding ends the progress, an error this small still counts as convergence.
_ACCEPTABLE = 1e-6
_NEGLIGIBLE = 1e-7


def cone_iterates(M: Array, b: Array, costs: Array, radii: Array, tol: float) -> Iterator[Array]:
    """Iterates of x for ``min Σ costs_i ‖x_i‖`` with ``M [x; u] = b`` and ``‖u_j‖ ≤ radii_j``.

    They end when the relative duality gap and residual are below ``tol``, or with NaN on failure.
    """
    m, size = len(costs), np.sqrt(energy(b))
    bounded = (np.arange(M.shape[1]) >= m)[:, None]
    primal = np.zeros((M.shape[1], 1 + b.shape[1]), np.result_type(M, b))
    dual = primal.copy()
    primal[:, 0], dual[:, 0] = np.append(size / costs, radii), np.append(costs, size / radii)
    best, least = primal[:m, 1:], np.inf
    while True:
        x, residual = primal[:m, 1:], b - M @ primal[:, 1:]
        gap = np.vdot(primal, dual).real / (costs @ primal[:m, 0].real)
        error = max(gap, np.sqrt(energy(residual)) / size)
        if error < least:
            is_zero = norms(x) < _NEGLIGIBLE * norms(x).max()
            is_zero &= norms(dual[:m, 1:]) < 0.999 * costs
            best, least = np.where(is_zero[:, None], 0, x), error
        elif least <= _ACCEPTABLE or not np.isfinite(error):
            break
        if error <= tol:
            break
        try:
            primal, dual = _step(M, residual, primal, dual, bounded)
        except np.linalg.LinAlgError:
            break
        yield primal[:m, 1:]
    yield best
    if least > max(tol, _ACCEPTABLE):
        yield best
        yield np.full_like(best, np.nan)


def _step(
    M: Array, residual: Array, primal: Array, dual: Array, bounded: Array
) -> tuple[Array, Array]:
    """One step. It holds t of the bounded cones, and the dual t of the others."""
    primal_root, dual_root = np.sqrt(_determinant(primal)), np.sqrt(_determinant(dual))
    unit_primal, unit_dual = primal / primal_root, dual / dual_root
    point = (unit_primal + _reflect(unit_dual)) / np.sqrt(2 + 2 * inner(unit_primal, unit_dual))
    head, tail, spread = point[:, :1].real, point[:, 1:], primal_root / dual_root
    scaled, corner = np.sqrt(spread) * _boost(point, dual), 2 * head**2 - 1
    gains = spread * np.where(bounded, -2 / corner, 2)
    M_adjoint = adjoint(M)
    K = (M * spread.T) @ M_adjoint
    solve = radial_solver(K + np.diag(_RIDGE * K.diagonal()), M, tail, gains)

    def direction(wanted: Array) -> tuple[Array, Array]:
        """The steps that remove the residual and, in the scaled space, add up to ``wanted``."""
        free = np.sqrt(spread) * _boost(point, wanted)
        free_head = free[:, :1].real
        dx, du = free[:, 1:] - bounded * (2 * head * free_head / corner) * tail, 0 * tail
        for _ in range(_REFINEMENTS):
            change = M_adjoint @ solve(residual - M @ dx)
            dx, du = dx + spread * change + gains * inner(tail, change) * tail, du - change
        dt = free_head - 2 * spread * head * inner(tail, du)
        return np.hstack([~bounded * dt, dx]), np.hstack([bounded * dt / (spread * corner), du])

    def reach(steps: tuple[Array, Array]) -> float:
        primal_speed = _exit_speed(unit_primal, steps[0] / primal_root)
        return 1 / max(primal_speed, _exit_speed(unit_dual, steps[1] / dual_root), _TO_BOUNDARY)

    predictor = direction(-scaled)
    centring = max(1 - reach(predictor), 0) ** 3 * np.vdot(primal, dual).real / len(primal)
    target = -_product(_boost(_reflect(point), predictor[0]), _boost(point, predictor[1]))
    target[:, 0] += centring
    steps = direction(_quotient(target, scaled, primal_root * dual_root) - scaled)
    length = _TO_BOUNDARY * reach(steps)
    return primal + length * steps[0], dual + length * steps[1]


def _determinant(points: Array) -> Array:
    head, radius = points[:, 0].real, norms(points[:, 1:])
    return ((head - radius) * (head + radius))[:, None]


def _reflect(points: Array) -> Array:
    return np.hstack([points[:, :1], -points[:, 1:]])


def _boost(to: Array, points: Array) -> Array:
    """The hyperbolic rotation that takes (1, 0) to ``to``, whose determinant is 1."""
    head = inner(to, points)
    share = (head + points[:, :1].real) / (1 + to[:, :1].real)
    return np.hstack([head, points[:, 1:] + share * to[:, 1:]])


def _exit_speed(unit: Array, step: Array) -> float:
    """One over the step length at which the first point leaves its cone."""
    centred = _boost(_reflect(unit), step)
    return float(np.max(norms(centred[:, 1:]) - centred[:, 0].real))


def _product(left: Array, right: Array) -> Array:
    """The Jordan product of the cone."""
    return np.hstack([inner(left, right), left[:, :1] * right[:, 1:] + right[:, :1] * left[:, 1:]])


def _quotient(product: Array, factor: Array, determinant: Array) -> Array:
    """The other factor of a Jordan product."""
    head = inner(_reflect(factor), product) / determinant
    return np.hstack([head, (product[:, 1:] - head * factor[:, 1:]) / factor[:, :1]])
