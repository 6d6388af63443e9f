"""States of which nothing is known at the start, treated exactly.

The filter carries one more column for each: how the mean would change with that state's first
value δ. The white innovations are linear in δ, so δ follows by least squares, and its error is
added to that of the filter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sbltheory.fields import KAPPA, Array, Field, abs2, adjoint

from ..exact.moments import Moments, moments
from ..stage import Stage, triangle_of

# Below this share of its terms' sizes, a sum is taken to be zero.
_ROUNDING = 1e-10


class _Start(NamedTuple):
    """The estimate of δ, a root of its covariance, and the directions that are still free."""

    value: Array
    root: Array
    free: Array
    log_det: float


def diffuse_moments(
    stages: Sequence[Stage],
    start: Array,
    diffuse: Array,
    lag: int | None,
    covariances: bool,
    field: Field,
) -> tuple[Moments, float]:
    """The moments, and the log evidence."""
    count, (padded, columns) = len(stages), _with_columns(stages, start, diffuse)
    found = moments(padded, columns, lag, covariances=covariances)
    last, evidence = _from_all(found, field)
    triangles = [np.zeros((len(diffuse) + 1,) * 2, start.dtype)]
    for white in () if lag is None else found.whites:
        triangles.append(_joined(triangles[-1], white))
    earlier = None
    if found.lag_one is not None:
        earlier = found.mean if lag is None else _one_step_later(padded, columns, lag)
    loadings = found.mean[..., 1:]
    for t in range(count):
        horizon = count if lag is None else min(max(t + lag + 1, 0), count)
        fit = last if horizon == count else _solved(triangles[horizon])
        spread, free = loadings[t] @ fit.root, _free_part(loadings[t], fit)
        found.mean[t, :, 0] += loadings[t] @ fit.value
        found.variance[t] += np.where(free.any(axis=1), np.inf, abs2(spread).sum(axis=1))
        if found.covariance is not None and found.lag_one is not None and earlier is not None:
            found.covariance[t] += _cross(loadings[t], loadings[t], fit)
            if t:
                found.lag_one[t - 1] += _cross(loadings[t], earlier[t - 1, :, 1:], fit)
    return found, evidence


def first_values(
    stages: Sequence[Stage], start: Array, diffuse: Array, field: Field
) -> tuple[Array, Array, float]:
    """The mean and variances of δ given all the data, and the log evidence, by the filter alone."""
    found = moments(*_with_columns(stages, start, diffuse), None, first=len(stages) - 1)
    fit, evidence = _from_all(found, field)
    variances = np.where(fit.free.any(axis=1), np.inf, abs2(fit.root).sum(axis=1))
    return fit.value, variances, evidence


def _with_columns(
    stages: Sequence[Stage], start: Array, diffuse: Array
) -> tuple[list[Stage], Array]:
    data_first = np.eye(1, len(diffuse) + 1)
    padded = [(motion, sensor, y[:, None] * data_first) for motion, sensor, y in stages]
    return padded, np.hstack([start, np.eye(len(start))[:, diffuse]])


def _joined(triangle: Array, whites: Array) -> Array:
    """The least-squares problem for δ, with the data in its last column."""
    return triangle_of(np.vstack([triangle, np.roll(whites, -1, axis=1)]))


def _from_all(found: Moments, field: Field) -> tuple[_Start, float]:
    if np.isnan(found.log_dets).any():
        raise ValueError(
            "a diffuse state cannot be measured without noise; give it a large finite variance"
        )
    whites, kappa = np.concatenate(found.whites), KAPPA[field]
    triangle = _joined(np.zeros((whites.shape[1],) * 2), whites)
    fit = _solved(triangle)
    misfit, rows = abs2(triangle @ np.append(fit.value, 1)).sum(), len(whites) - fit.root.shape[1]
    total = misfit + sum(found.log_dets) + fit.log_det + rows * np.log(np.pi / kappa)
    return fit, -kappa * float(total)


def _one_step_later(stages: Sequence[Stage], columns: Array, lag: int) -> Array:
    """The means of x_{t−1} given the data that x_t is given."""
    return moments(stages, columns, lag + 1).mean


def _solved(triangle: Array) -> _Start:
    design, target = triangle[:-1, :-1], -triangle[:-1, -1]
    scale = np.linalg.norm(design, axis=0)
    scale[scale == 0] = 1
    left, values, right = np.linalg.svd(design / scale)
    seen, directions = values > _ROUNDING, adjoint(right)
    directions = np.where(abs(directions) > 1e-14, directions, 0) / scale[:, None]
    root, free = directions[:, seen] / values[seen], directions[:, ~seen]
    if free.size:
        # Any solution would do; the shortest keeps an unknown mean where the user put it.
        basis = np.linalg.qr(free)[0]
        root = root - basis @ (adjoint(basis) @ root)
    sizes = np.linalg.svd(design, compute_uv=False)[seen] if free.size else values * scale
    return _Start(root @ (adjoint(left[:, seen]) @ target), root, free, 2 * np.log(sizes).sum())


def _free_part(loading: Array, fit: _Start) -> Array:
    part = loading @ fit.free
    return np.where(abs(part) > _ROUNDING * (abs(loading) @ abs(fit.free)), part, 0)


def _cross(one: Array, other: Array, fit: _Start) -> Array:
    """What δ adds to a covariance: ``inf`` between two states that are both still unknown."""
    free, other_free = _free_part(one, fit), _free_part(other, fit)
    is_open = abs(free) @ abs(other_free).T > 0
    return np.where(is_open, np.inf, (one @ fit.root) @ adjoint(other @ fit.root))
