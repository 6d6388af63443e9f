"""Matching pursuit, its orthogonal form, and CoSaMP."""

from collections.abc import Iterator

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array, adjoint

from ..loop import Schedule, energy
from ..problem import Fit, Problem
from .certified import follow
from .normalised import FLOOR, Normalised, norms

# An atom must explain more than noise would at this many columns, on average.
_FALSE_ALARMS = 0.1
# Past the best size k, the path runs on for k atoms and this many more.
_LOOK_AHEAD = 30
_ROUNDING = 1e-13
_BLOCK = 64
_CACHED_ENTRIES = 1_000_000
_BATCH = 16


def omp(problem: Problem, schedule: Schedule, *, sparsity: int | None = None) -> Fit:
    """Add the best-correlated column and refit, ``sparsity`` times or while that beats noise."""
    data = Normalised(problem)
    path = _omp(data) if sparsity is None else _omp_to(data, _checked(data, sparsity))
    fit = follow(path, data.zeros(), schedule)
    return data.restore(fit, data.noise_left(fit.mean))


def matching_pursuit(problem: Problem, schedule: Schedule) -> Fit:
    """Subtract the best-correlated column, without refitting, until none stands out of noise."""
    data = Normalised(problem)
    noise = data.noise_left(_selected(data)) if data.noise is None else data.noise
    threshold = data.threshold(noise)

    def iterates(x: Array, residual: Array) -> Iterator[Array]:
        while True:
            correlations = data.correlate(residual)
            sizes = norms(correlations)
            if sizes.max() <= threshold:
                return
            best = sizes.argmax(axis=0, keepdims=True)
            column, x = data.columns(best), x.copy()
            gain = correlations[best] / energy(column)
            x[best] += gain
            residual = residual - column @ gain
            yield x

    return data.restore(follow(iterates(data.zeros(), data.y), data.zeros(), schedule), noise)


def cosamp(problem: Problem, schedule: Schedule, *, sparsity: int | None = None) -> Fit:
    """Add 2k columns, fit, and keep the k largest, while the residual falls.

    Without ``sparsity``, k is the size that ``omp`` selects.
    """
    from scipy.linalg import lstsq

    data = Normalised(problem)
    k = np.count_nonzero(norms(_selected(data))) if sparsity is None else _checked(data, sparsity)
    # A fit with nearly as many columns as rows would amplify the noise without limit.
    newcomers = max(1, min(2 * k, (data.n - k) // 2))

    def fitted(support: Array) -> Array:
        columns = data.columns(support)
        return lstsq(columns, data.y, _ROUNDING, check_finite=False, lapack_driver="gelsy")[0]

    def iterates(support: Array, residual: Array) -> Iterator[Array]:
        while k:
            sizes = norms(data.correlate(residual))
            sizes[support] = -1
            candidates = np.union1d(support, np.argsort(-sizes)[: max(newcomers, k - len(support))])
            support = np.sort(candidates[np.argsort(-norms(fitted(candidates)))[:k]])
            x = data.zeros()
            x[support] = fitted(support)
            last, residual = residual, data.residual(x)
            if energy(residual) >= (1 - schedule.tol) * energy(last):
                return
            yield x

    fit = follow(iterates(np.empty(0, int), data.y), data.zeros(), schedule)
    return data.restore(fit, data.noise_left(fit.mean))


def _checked(data: Normalised, sparsity: int) -> int:
    k = checks.count("sparsity", sparsity)
    if k > min(data.n, data.m):
        raise ValueError(f"sparsity is {k}, but A is only {data.n} by {data.m}")
    return k


def _selected(data: Normalised) -> Array:
    """Where the default OMP ends."""
    return follow(_omp(data), data.zeros(), Schedule(min(data.n, data.m) + 2, 0.0)).mean


def _omp_to(data: Normalised, sparsity: int) -> Iterator[Array]:
    return (x for _, (x, _) in zip(range(sparsity), _path(data), strict=False))


def _omp(data: Normalised) -> Iterator[Array]:
    """The path, and last its best point: each atom earns what it explains and pays a fixed fee."""
    fee = data.false_alarm_level(_FALSE_ALARMS)
    best, best_size, lead, before = data.zeros(), 0, 0.0, energy(data.y)
    for size, (x, misfit) in enumerate(_path(data), 1):
        left = data.n - size
        if data.noise is None:
            earned = left * np.log(before / max(misfit, _ROUNDING**2))
            is_explained = False
        else:
            earned = (before - misfit) / max(data.noise, _ROUNDING**2)
            is_explained = misfit <= left * data.noise
        lead, before = lead + earned - fee, misfit
        if lead > 0:
            best, best_size, lead = x, size, 0.0
        elif is_explained or size >= 2 * best_size + _LOOK_AHEAD:
            break
        yield x
    yield best


class _BatchedCorrelations:
    """Correlations from rows of AᴴA, which are computed for the likeliest atoms in batches.

    A product with one vector waits for memory, so a batch costs little more.
    """

    def __init__(self, data: Normalised) -> None:
        self.data, self.known = data, np.empty(0, int)
        self.first = self.last = data.correlate(data.y)
        self.rows = np.empty((0, data.m))

    def __call__(self, x: Array, residual: Array) -> Array:
        data, count = self.data, len(self.known)
        if count > data.n / 2:
            return data.correlate(residual)
        if np.count_nonzero(x[self.known]) < np.count_nonzero(x):
            likelihood = np.where(x.any(axis=1), np.inf, norms(self.last))
            likelihood[self.known] = -1
            batch = np.argsort(-likelihood)[:_BATCH]
            self.known = np.concatenate([self.known, batch])
            self.rows = np.concatenate([self.rows, data.correlate(data.columns(batch)).T])
        self.last = self.first - self.rows.T @ x[self.known]
        return self.last


def _path(data: Normalised) -> Iterator[tuple[Array, float]]:
    """Each least-squares fit and its residual energy.

    The rows of ``basis`` are orthonormal; those of ``recipes`` build them from the chosen columns.
    """
    dtype = complex if data.matrix.is_complex else float
    basis, recipes = np.zeros((0, data.n), dtype), np.zeros((0, 0), dtype)
    x, residual, chosen = data.zeros(), data.y, np.zeros(min(data.n, data.m), int)
    is_large = data.matrix.is_dense and data.n * data.m > _CACHED_ENTRIES
    correlate = (
        _BatchedCorrelations(data) if is_large else lambda _, residual: data.correlate(residual)
    )
    for k in range(len(chosen)):
        sizes = norms(correlate(x, residual))
        sizes[chosen[:k]] = 0
        chosen[k] = sizes.argmax()
        if sizes[chosen[k]] <= _ROUNDING:
            return
        if k == len(basis):
            checks.dense_size("the chosen columns", (data.n, k))
            basis = np.concatenate([basis, np.zeros((_BLOCK + k, data.n))])
            recipes, filled = np.zeros((len(basis), len(basis)), dtype), recipes
            recipes[:k, :k] = filled
        fresh, overlap = data.columns(chosen[k : k + 1])[:, 0], np.zeros(k, dtype)
        for _ in range(2):
            part = (basis[:k] @ fresh.conj()).conj()
            fresh, overlap = fresh - part @ basis[:k], overlap + part
            length = np.sqrt(energy(fresh))
            if length > 0.5:  # nothing cancelled, so one pass is enough
                break
        if length <= FLOOR:
            return
        basis[k] = fresh / length
        recipes[k, :k], recipes[k, k] = -(overlap @ recipes[:k, :k]) / length, 1 / length
        gain = adjoint(basis[k]) @ residual
        residual, x = residual - basis[k, :, None] * gain, x.copy()
        x[chosen[: k + 1]] += recipes[k, : k + 1, None] * gain
        yield x, energy(residual)
