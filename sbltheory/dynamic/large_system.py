"""Tracking with large i.i.d. matrices, where each component sees a channel of its own.

Component i, with the covariance K_i over time, is seen in noise with the covariance Θ::

    E_i = (K_i⁻¹ + R ∘ Θ⁻¹)⁻¹        Θ = noise_var I + R ∘ Σ_i E_i / n

R is the correlation of the matrix over time. For fresh matrices Θ is diagonal, and holds the
smoothed errors. The diagonal filter has the filtered errors there instead, and does worse.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..errors import ConvergenceError
from ..fields import Array, abs2
from ..numerics.roots import bracketed_root
from .autocorrelation import over_time
from .queries import Query

_TOLERANCE = 1e-10
_MOST_ITERATIONS, _REMEMBERED = 200, 10
_FIRST_HORIZON, _MOST_FRESH_STEPS = 16, 20_000
# The relative change, on doubling the horizon, at which the steady state is reached.
_STEADY = 1e-5
_CHUNK_ENTRIES = 4_000_000
_MOST_DENSE_WORK = 4e7


class Components(NamedTuple):
    """The distinct components. ``load`` is the expected number of each, over n."""

    correlation: Array
    variances: Array
    load: Array
    kind_of: Array
    """For each component of the model, its place among these."""

    @classmethod
    def of(cls, correlation: Array, variances: Array, rate: float, n: int) -> "Components":
        pairs = np.column_stack([correlation, np.broadcast_to(variances, len(correlation))])
        pairs, kind_of, counts = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
        return cls(pairs[:, 0], pairs[:, 1].real, rate * counts / n, kind_of.ravel())

    @property
    def innovation(self) -> Array:
        return self.variances * np.maximum(1 - abs2(self.correlation), 0)


def limit_errors(
    parts: Components,
    noise_var: Array,
    queries: list[Query],
    matrix_correlation: float,
    *,
    is_diagonal: bool = False,
) -> Array:
    """Shape (noise levels, queries, distinct components). Raises if the horizon is too long."""

    def solve(asked: list[Query]) -> Array:
        if matrix_correlation:
            return _correlated(parts, noise_var, asked, matrix_correlation)
        return _fresh(parts, noise_var, asked, is_diagonal)

    def within(horizon: int) -> list[Query]:
        lags = [horizon if math.isinf(lag) else max(lag, 0) for _, lag in queries]
        return [
            Query(steps if steps <= _MOST_FRESH_STEPS else min(steps, horizon + lag), lag)
            for (steps, _), lag in zip(queries, lags, strict=True)
        ]

    horizon = _FIRST_HORIZON
    errors = solve(within(horizon))
    while within(horizon) != within(2 * horizon):
        horizon *= 2
        before, errors = errors, solve(within(horizon))
        # Within a slow component's own memory, small changes can still add up.
        progress = np.clip(horizon * (1 - abs2(parts.correlation)), 1e-4, 1)
        if (abs(errors - before) <= _STEADY * progress * errors).all():
            break
    kept = abs2(parts.correlation) ** np.array([max(-lag, 0) for _, lag in queries])[:, None]
    return kept * errors + (1 - kept) * parts.variances


def fresh_noise(parts: Components, noise_var: Array, steps: Array) -> Array:
    """The diagonal of Θ for the exact smoother; one column for each pair, padded to the longest."""
    is_seen = np.arange(steps.max())[:, None] < steps
    q, f = parts.innovation, abs(parts.correlation)

    def stationary(noise: Array) -> Array:
        ratio = q / noise[:, None]
        width = np.sqrt(((1 - f) ** 2 + ratio) * ((1 + f) ** 2 + ratio))
        return np.divide(q, width, out=np.zeros_like(width), where=width > 0)

    def step(log_noise: Array) -> Array:
        log_noise = np.clip(log_noise.T, np.log(noise_var), np.log(noise_var + power))
        errors = _smoothed(parts, is_seen * np.exp(-log_noise))
        return np.where(is_seen, np.log(noise_var + errors @ parts.load), start).T

    power = parts.variances @ parts.load
    start = np.log(_own_noise(parts, noise_var, stationary))
    return np.exp(_fixed_point(step, np.tile(start[:, None], len(is_seen)))).T


def _fresh(parts: Components, noise_var: Array, queries: list[Query], is_diagonal: bool) -> Array:
    horizons, horizon_of = np.unique([query.steps for query in queries], return_inverse=True)
    longest, size = int(horizons[-1]), len(parts.load)
    if longest > _MOST_FRESH_STEPS or longest * size > 10 * _CHUNK_ENTRIES:
        raise ConvergenceError("the large-system equations need too long a horizon")
    filtering = _filtering_noise(parts, noise_var, longest) if is_diagonal else None
    times = np.array([steps - 1 - lag for steps, lag in queries])
    errors = np.empty((len(noise_var), len(queries), size))
    pairs = np.array(list(np.ndindex(len(horizons), len(noise_var))))
    chunks = min(len(pairs), 1 + len(pairs) * longest * (size + _REMEMBERED) // _CHUNK_ENTRIES)
    for chunk in np.array_split(pairs, chunks):
        steps, levels = horizons[chunk[:, 0]], chunk[:, 1]
        if filtering is None:
            noise = fresh_noise(parts, noise_var[levels], steps)
        else:
            noise = filtering[: steps.max(), levels]
        smoothed = _smoothed(parts, (np.arange(len(noise))[:, None] < steps) / noise)
        for column, (horizon, level) in enumerate(chunk):
            asked = horizon_of == horizon
            errors[level, asked] = smoothed[times[asked], column]
    return errors


def _filtering_noise(parts: Components, noise_var: Array, steps: int) -> Array:
    """The diagonal filter's Θ, which no later measurement changes."""
    noise = np.empty((steps, len(noise_var)))
    v = np.tile(parts.variances, (len(noise_var), 1))

    def filtered(own: Array) -> Array:
        return v / (1 + v / own[:, None])

    for t in range(steps):
        noise[t] = _own_noise(parts, noise_var, filtered)
        before, v = v, abs2(parts.correlation) * filtered(noise[t]) + parts.innovation
        if (abs(v - before) <= 1e-13 * v).all():
            noise[t:] = noise[t]
            break
    return noise


def _own_noise(parts: Components, noise_var: Array, errors: Callable[[Array], Array]) -> Array:
    """The root of ``τ = noise_var + errors(τ) @ load``."""

    def excess(log_noise: Array) -> Array:
        return np.log(noise_var + errors(np.exp(log_noise)) @ parts.load) - log_noise

    low, high = np.log(noise_var) - 0.1, np.log(noise_var + parts.variances @ parts.load) + 0.1
    return np.exp(bracketed_root(excess, low, high, excess(low), excess(high), tol=1e-12))


def _smoothed(parts: Components, precision: Array) -> Array:
    """Scalar smoothers whose measurements have these precisions; (steps, columns, components)."""
    kept, q, gained = abs2(parts.correlation), parts.innovation, precision[..., None]
    errors = np.empty((*precision.shape, len(q)))
    predicted = parts.variances
    for t, gain in enumerate(gained):
        errors[t] = filtered = predicted / (1 + predicted * gain)
        predicted = kept * filtered + q
    later, information = np.zeros_like(errors), 0.0
    for t in range(len(gained) - 1, 0, -1):
        total = information + gained[t]
        later[t - 1] = information = kept * total / (1 + q * total)
    return errors / (1 + errors * later)


def _correlated(parts: Components, noise_var: Array, queries: list[Query], share: float) -> Array:
    horizons = np.array([query.steps for query in queries])
    poles = len(np.unique(parts.correlation))
    if poles * float(horizons.max()) ** 3 > _MOST_DENSE_WORK:
        raise ConvergenceError("the large-system equations need too long a horizon")
    times = np.array([steps - 1 - lag for steps, lag in queries])
    errors = np.empty((len(noise_var), len(queries), len(parts.load)))
    for steps in np.unique(horizons):
        for level, noise in enumerate(noise_var):
            asked = horizons == steps
            errors[level, asked] = _dense(parts, noise, int(steps), share)[times[asked]]
    return errors


def _dense(parts: Components, noise_var: float, steps: int, share: float) -> Array:
    """The diagonals of all E_i. Components with one correlation share their eigenvectors."""
    poles, pole_of = np.unique(parts.correlation, return_inverse=True)
    ages, p = np.arange(steps), parts.variances[:, None]
    R = over_time(share**ages)
    roots = np.tril(over_time(poles[:, None] ** ages))
    roots[..., 1:] *= np.sqrt(np.maximum(1 - abs2(poles), 0))[:, None, None]
    membership = (pole_of == np.arange(len(poles))[:, None]) * parts.load
    bounds = np.log(noise_var), np.log(noise_var + steps * parts.variances @ parts.load)

    def applied(function: Callable[[Array], Array], matrix: Array) -> Array:
        levels, vectors = np.linalg.eigh(matrix)
        return vectors * function(levels) @ vectors.conj().T

    def spectra(log_theta: Array) -> tuple[Array, Array]:
        precision = applied(lambda x: np.exp(-np.clip(x, *bounds)), log_theta.reshape(steps, steps))
        levels, vectors = np.linalg.eigh(roots.conj().mT @ (R * precision) @ roots)
        return roots @ vectors, p / (1 + p * np.maximum(levels[pole_of], 0))

    def logarithm(total: Array) -> Array:
        return applied(lambda x: np.log(noise_var + np.maximum(x, 0)), R * total).reshape(1, -1)

    def step(log_theta: Array) -> Array:
        shapes, errors = spectra(log_theta)
        return logarithm((shapes * (membership @ errors)[:, None] @ shapes.conj().mT).sum(axis=0))

    start = logarithm(np.tensordot(membership @ parts.variances, roots @ roots.conj().mT, 1))
    shapes, errors = spectra(_fixed_point(step, start, 100 * _TOLERANCE))
    squares = abs2(shapes)
    return np.column_stack([squares[pole] @ row for pole, row in zip(pole_of, errors, strict=True)])


def _fixed_point(step: Callable[[Array], Array], x: Array, tolerance: float = _TOLERANCE) -> Array:
    """Anderson's method on each row, whose entries are logarithms."""
    images: list[Array] = []
    residuals: list[Array] = []
    for _ in range(_MOST_ITERATIONS):
        image = step(x)
        residual = image - x
        if abs(residual).max() <= tolerance:
            return image
        images, residuals = [*images[-_REMEMBERED:], image], [*residuals[-_REMEMBERED:], residual]
        x = image
        if len(images) > 1:
            changes = np.diff(np.stack(residuals, axis=1), axis=1)
            gram = (changes.conj() @ changes.mT).real
            ridge = 1e-10 * gram.diagonal(axis1=1, axis2=2) + 1e-28
            gram += ridge[..., None] * np.eye(len(images) - 1)
            weights = np.linalg.solve(gram, (changes.conj() @ residual[..., None]).real)
            leap = (weights.mT @ np.diff(np.stack(images, axis=1), axis=1))[:, 0]
            x = image - leap / np.maximum(abs(leap).max(axis=1, keepdims=True), 1)
    raise ConvergenceError("the large-system equations did not converge")
