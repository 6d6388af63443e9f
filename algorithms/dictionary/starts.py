"""First guesses of the factors: algebraic ones, and a random one."""

import numpy as np

from sbltheory.fields import Array, abs2, adjoint, normal
from sbltheory.numerics.tensors import fibres, khatri_rao, kron_apply

from .state import Task, unit_columns

_SWEEPS = 12
# Columns with a squared sine below this count as one.
_SAME = 0.02


def random_factors(task: Task, rng: np.random.Generator) -> list[Array]:
    return [
        unit_columns(normal(rng, (n, m), task.field)) if known is None else known
        for n, m, known in zip(task.sizes, task.limits, task.known, strict=True)
    ]


def signal_rank(task: Task) -> tuple[int, float]:
    """How many eigenvalues stand above the Marchenko-Pastur edge of the rest, and their level."""
    values, n, T = task.principal[1], len(task.Y), task.snapshots
    ranks = np.arange(len(values))
    levels = np.cumsum(values[::-1])[::-1] * T / ((n - ranks) * (T - ranks))
    levels = np.maximum(levels, task.noise(0))
    edges = levels * (np.sqrt(n - ranks) + np.sqrt(T - ranks) + 0.5) ** 2 / T
    rank = int(np.argmax(values <= edges))
    return rank, float(levels[rank])


def subspace_factors(task: Task, rng: np.random.Generator) -> list[Array]:
    """The columns that recur among the rank-one tensors of the signal subspace.

    Every active atom is such a tensor. Atoms that differ in one mode span a continuum of them,
    but its members still share their columns in the other modes.
    """
    rank = max(signal_rank(task)[0], 1)
    count = min(8 * rank + 32, 400)
    axes = task.principal[0][:, :rank]
    split = [fibres(axes, task.sizes, k) for k in range(len(task.sizes))]
    parts = [unit_columns(normal(rng, (n, count), task.field)) for n in task.sizes]
    for _ in range(_SWEEPS):
        for k, n in enumerate(task.sizes):
            others = khatri_rao([*parts[:k], *parts[k + 1 :]], count)
            seen = (adjoint(others) @ split[k].reshape(-1, n * rank)).reshape(count, n, rank)
            parts[k] = _inverse_iteration(seen, parts[k])
    distances = np.maximum(1 - abs2(adjoint(axes) @ khatri_rao(parts, count)).sum(axis=0), 0)
    weights = 1 / (1 + (distances / (3 * np.median(distances) + 1e-3)) ** 2)
    return [
        _recurring(part, weights, limit) if known is None else known
        for part, limit, known in zip(parts, task.limits, task.known, strict=True)
    ]


def _inverse_iteration(seen: Array, columns: Array) -> Array:
    """Towards the top eigenvector of each ``seen seenᴴ``; near-ties are left undecided."""
    _, n, rank = seen.shape
    back, vectors = seen.conj().transpose(0, 2, 1), columns.T[..., None]
    if n <= rank:
        vectors = np.linalg.solve(1.02 * np.eye(n) - seen @ back, seen @ (back @ vectors))
    else:
        vectors = seen @ np.linalg.solve(1.02 * np.eye(rank) - back @ seen, back @ vectors)
    return unit_columns(vectors[..., 0].T)


def _recurring(columns: Array, weights: Array, limit: int) -> Array:
    """The centres of the heaviest clusters."""
    sines = 1 - abs2(adjoint(columns) @ columns)
    closeness, weights = np.exp(-4 * sines / _SAME), weights.copy()
    centres: list[Array] = []
    while len(centres) < limit and weights.any():
        best = np.argmax((closeness @ weights) * (weights > 0))
        shares = closeness[best] * weights
        centres.append(columns @ (shares * (adjoint(columns) @ columns[:, best])))
        weights[sines[best] < _SAME] = weights[best] = 0
    return unit_columns(np.transpose(centres))


def _mode_axes(task: Task, mode: int) -> tuple[Array, Array]:
    """The leading axes of one mode's covariance, and the deviations along them."""
    unfolded = fibres(task.Y, task.sizes, mode).transpose(1, 0, 2).reshape(task.sizes[mode], -1)
    values, axes = np.linalg.eigh(unfolded @ adjoint(unfolded))
    leading = slice(None, -task.limits[mode] - 1, -1)
    return axes[:, leading], np.sqrt(np.maximum(values[leading], 0) + 1e-12 * values[-1])


def principal_factors(task: Task, rng: np.random.Generator) -> list[Array]:
    """Those axes, which have the right spans and no more; random columns fill a wide factor."""
    factors = random_factors(task, rng)
    for k in task.free:
        axes = _mode_axes(task, k)[0]
        factors[k][:, : axes.shape[1]] = axes
    return factors


def covariance_factors(task: Task, rng: np.random.Generator) -> list[Array]:
    """The columns that diagonalise all weighted covariances of a mode. It needs no sparsity."""
    colours = [_mode_axes(task, k) for k in range(len(task.sizes))]
    return [
        _diagonalising(task, colours, k, rng) if known is None else known
        for k, known in enumerate(task.known)
    ]


def _diagonalising(
    task: Task, colours: list[tuple[Array, Array]], mode: int, rng: np.random.Generator
) -> Array:
    """Each covariance of a mode, whatever weights the other modes get, is ``A_k diag(·) A_kᴴ``."""
    white = kron_apply([adjoint(axes / roots) for axes, roots in colours], task.Y)
    split = fibres(white, [len(roots) for _, roots in colours], mode)
    n = split.shape[1]
    # The covariances between all pairs of fibres span the same matrices as any weights give.
    chosen = split[np.argsort(-abs2(split).sum(axis=(1, 2)))[: max(1024 // n, 2)]]
    flat = chosen.reshape(-1, chosen.shape[2])
    pairs = (flat @ adjoint(flat)).reshape(len(chosen), n, len(chosen), n).transpose(0, 2, 1, 3)
    limit = task.limits[mode]
    probes = pairs.reshape(-1, n * n)
    span = normal(rng, (limit + 8, len(probes)), task.field) @ probes
    for _ in range(2):
        span = np.linalg.qr(span.T)[0].T @ adjoint(probes) @ probes
    _, values, span = np.linalg.svd(span, full_matrices=False)
    slices = (np.sqrt(values[:limit, None]) * span[:limit]).reshape(-1, n, n)
    # Whitening has made the columns of a tall factor orthogonal, so any mixture shows them.
    mixture = np.tensordot(normal(rng, (len(slices),), task.field), slices, 1)
    columns = unit_columns(normal(rng, (n, limit), task.field))
    columns[:, :n] = np.linalg.eigh(mixture + adjoint(mixture))[1]
    columns = _symmetric_cp(slices, columns)
    axes, roots = colours[mode]
    return unit_columns((axes * roots) @ columns)


def _symmetric_cp(slices: Array, columns: Array) -> Array:
    """Fit each slice by ``columns diag(·) columnsᴴ``, in damped alternating least squares."""
    ridge = 1e-9 * np.eye(columns.shape[1])
    for _ in range(150):
        gram, pulled = adjoint(columns) @ columns, slices @ columns
        weights = np.linalg.solve(abs2(gram) + ridge, (columns.conj() * pulled).sum(axis=1).T)
        target = (pulled * adjoint(weights)[:, None]).sum(axis=0)
        normal_matrix = gram * (weights @ adjoint(weights))
        fitted = np.linalg.solve((normal_matrix + ridge * normal_matrix.trace()).T, target.T).T
        columns = unit_columns(columns + unit_columns(fitted))
    return columns
