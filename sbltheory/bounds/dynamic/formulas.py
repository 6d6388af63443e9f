"""The information on the dynamics, with the signal integrated out.

Parameters come in kinds, each with one per component: the stationary variance, the real part of
the correlation and, for complex data, its imaginary part. ``noise_var`` is the last of all.
"""

import numpy as np

from ... import checks
from ...dynamic.autocorrelation import over_time
from ...dynamic.large_system import Components, fresh_noise
from ...errors import AssumptionError
from ...fields import Array, abs2
from ..factor import nonzero
from ..precision import EPS, PrecisionError

# Multiplications, roughly: under a minute.
_MOST_WORK = 4e11
_MOST_ENTRIES = 60_000_000
_CHUNK_ENTRIES = 1_000_000
# Doubling the frequencies squares the error, so this change leaves only rounding.
_SETTLED = 1e-8
_SHORT = 48


def lag_slopes(f: Array, p: Array, lags: Array, kinds: int) -> Array:
    """The derivatives of ``p fᵏ``, with shape (kinds, components, lags)."""
    slope = p[:, None] * lags * f[:, None] ** np.maximum(lags - 1, 0)
    return np.array([f[:, None] ** lags, slope, *[1j * slope] * (kinds - 2)])


def whittle(A: Array, f: Array, p: Array, noise_var: float, kinds: int) -> Array:
    """The information per step over κ, for a constant matrix and p > 0.

    Each frequency is a static problem whose variances are the components' spectra.
    """
    (n, m), centre = A.shape, _centre(f)
    if n > m:  # outside the span of the columns there is only noise
        found = whittle(np.asarray(np.linalg.qr(A, mode="r")), f, p, noise_var, kinds)
        found[-1, -1] += (n - m) / noise_var**2
        return found
    size = kinds * m + 1
    work = 16.0 * (n + m) ** 2 * n + 2 * size**2
    what = f"Whittle's information for a {n:,} by {m:,} matrix"
    checks.work(what, 16 * work, 'use a smaller one, or form="hybrid"', _MOST_WORK)

    def total(angles: Array) -> Array:
        found = np.zeros((size, size))
        for part in np.array_split(angles, 1 + len(angles) * (n + m) ** 2 // _CHUNK_ENTRIES):
            turn = np.exp(1j * part)
            weights = (1 - abs2(centre)) / abs2(1 + centre.conj() * turn)
            delay = ((1 + centre.conj() * turn) / (turn + centre))[:, None]
            spectrum = p * (1 - abs2(f)) / abs2(1 - f * delay)
            slope = 2 * (delay / (1 - f * delay) - f.conj() / (1 - abs2(f)))
            slopes = np.array([np.ones_like(spectrum) / p, slope.real, -slope.imag][:kinds])
            noise = np.broadcast_to(np.sqrt(noise_var) * np.eye(n), (len(part), n, n))
            white = np.linalg.qr(np.hstack([np.sqrt(spectrum)[..., None] * A.conj().T, noise]))[0]
            overlaps = abs2(white @ white.conj().mT) * weights[:, None, None]
            for a, b in zip(*np.triu_indices(kinds), strict=True):
                block = np.einsum("wi,wij,wj->ij", slopes[a], overlaps[:, :m, :m], slopes[b])
                found[a * m : (a + 1) * m, b * m : (b + 1) * m] += block
            found[:-1, -1] += (slopes * overlaps[:, :m, m:].sum(axis=2)).sum(
                axis=1
            ).ravel() / noise_var
            found[-1, -1] += overlaps[:, m:, m:].sum() / noise_var**2
        return np.triu(found) + np.triu(found, 1).T

    count = 16
    mean = total((np.arange(count) + 0.37) * 2 * np.pi / count) / count
    while count * work < _MOST_WORK and count < 2**20:
        between = total((np.arange(count) + 0.37 * count / 16 + 0.5) * 2 * np.pi / count) / count
        is_settled = _agree(mean, between, _SETTLED)
        mean, count = (mean + between) / 2, 2 * count
        if is_settled:
            return mean
    raise AssumptionError(f"Whittle's information would need over {count:,} frequencies")


def _centre(f: Array) -> Array:
    """The point whose Möbius map moves 0 and all the poles furthest from the unit circle."""
    points = np.append(f, 0)
    centres = np.tanh(np.linspace(0, 6, 61)) * np.exp(1j * np.angle(f.sum()))
    reach = abs((points - centres[:, None]) / (1 - centres.conj()[:, None] * points)).max(axis=1)
    return centres[reach.argmin()]


def _agree(a: Array, b: Array, tolerance: float) -> bool:
    scale = np.sqrt(a.diagonal())
    return bool((abs(a - b) <= tolerance * np.outer(scale, scale)).all())


def exact(
    A: Array, f: Array, p: Array, noise_var: float, kinds: int, steps: int
) -> tuple[Array, float]:
    """The information in a record over κ, and its relative error; A is 2-D or one per step.

    With a constant matrix, steps beyond the filter's memory each add Whittle's information.
    """
    if A.ndim == 2 and steps > 4 * _SHORT:
        rate, count = whittle(A, f, p, noise_var, kinds), _SHORT // 2
        shorter = _stacked(A, f, p, noise_var, kinds, count)[0]
        while 2 * count < steps:
            longer, error = _stacked(A, f, p, noise_var, kinds, 2 * count)
            if _agree(count * rate, longer - shorter, max(1e-7, 10 * error)):
                return longer + (steps - 2 * count) * rate, max(error, 1e-14)
            shorter, count = longer, 2 * count
    return _stacked(A, f, p, noise_var, kinds, steps)


def require_short(n: int, m: int, kinds: int, steps: int) -> None:
    """Refuse a record whose whole covariance is too large."""
    work = float(steps) ** 3 * (n**3 + kinds * m**2) * (kinds - 1) ** 2
    if work > _MOST_WORK / 2 or steps**2 * max(n * n, 3 * kinds * m, m * n) > _MOST_ENTRIES:
        raise AssumptionError(
            f"the exact information of {steps:,} steps of this size is too much work; give fewer "
            'steps, or use form="whittle" for a constant matrix or "large-system" for fresh ones'
        )


def _stacked(
    A: Array, f: Array, p: Array, noise_var: float, kinds: int, steps: int
) -> tuple[Array, float]:
    """``tr(W ∂_a C W ∂_b C)`` for the covariance C of all the data, and W its inverse."""
    from scipy.linalg import get_lapack_funcs

    n, m = A.shape[-2:]
    require_short(n, m, kinds, steps)
    A = np.broadcast_to(A, (steps, n, m))
    slopes = over_time(lag_slopes(f, p, np.arange(steps), kinds))
    columns = A.transpose(2, 0, 1)
    covariance = np.empty((steps, n, steps, n), np.result_type(A, f))
    for t in range(steps):
        spread = (p[:, None] * slopes[0, :, t])[..., None] * columns.conj()
        covariance[t] = np.tensordot(A[t], spread, 1)
    covariance = covariance.reshape(steps * n, -1) + noise_var * np.eye(steps * n)
    potrf, potri = get_lapack_funcs(["potrf", "potri"], [covariance])
    upper, failed = potrf(covariance)
    if failed:
        raise PrecisionError("the exact information would be lost to rounding; give more noise")
    inverse = np.triu(potri(upper)[0])
    inverse += np.triu(inverse, 1).conj().T
    error = 4 * EPS * float((covariance.diagonal() * inverse.diagonal()).real.max())
    # Entry [s, row, j] is W times the column of component j at step s.
    weighted = inverse.reshape(-1, steps, n).transpose(1, 0, 2) @ A
    weighted = np.ascontiguousarray(weighted.reshape(steps, steps, n, m).transpose(3, 1, 2, 0))

    found = np.zeros((kinds * m + 1,) * 2)
    blocks = np.zeros((kinds, m, kinds, m))
    for i in range(m):
        overlaps = (columns[i].conj()[:, None] @ weighted[i:])[:, :, 0]
        left = (slopes[:, i, None] @ overlaps).reshape(kinds, m - i, -1)
        right = (overlaps @ slopes[:, i:]).reshape(kinds, m - i, -1)
        pairs = np.vecdot(right[None], left[:, None]).real
        blocks[:, i, :, i:], blocks[:, i:, :, i] = pairs, pairs.transpose(1, 2, 0)
        own = weighted[i].reshape(-1, steps)
        found[i:-1:m, -1] = (slopes[:, i] * (own.T @ own.conj())).sum(axis=(1, 2)).real
    found[:-1, :-1] = blocks.reshape(kinds * m, -1)
    found[-1], found[-1, -1] = found[:, -1], abs2(inverse).sum()
    return found, error


def large_system(n: int, f: Array, p: Array, noise_var: float, kinds: int, steps: int) -> Array:
    """For large fresh i.i.d. matrices, where each component is seen alone in its own noise."""
    m, parts = len(f), Components.of(f, p, 1.0, n)
    if len(parts.load) * float(steps) ** 3 * kinds > _MOST_WORK / 4:
        raise AssumptionError(f"the information of {steps:,} steps is too much work; give fewer")
    checks.dense_size("the covariance over time", (kinds, steps, steps))
    noise = np.diag(fresh_noise(parts, np.array([noise_var]), np.array([steps]))[:, 0])
    found = np.zeros((kinds * m + 1,) * 2)
    for kind, (pole, power) in enumerate(zip(parts.correlation, parts.variances, strict=True)):
        slopes = over_time(lag_slopes(pole[None], power[None], np.arange(steps), kinds))[:, 0]
        seen = np.linalg.inv(power * slopes[0] + noise) @ slopes
        block = np.einsum("ats,bst->ab", seen, seen).real
        for i in np.flatnonzero(parts.kind_of == kind):
            found[i:-1:m, i:-1:m] = block
    return found


def hybrid(n: int, f: Array, p: Array, noise_var: float, kinds: int, steps: int | None) -> Array:
    """For an observer who sees x. It is diagonal in the innovation variances, apart from step 1."""
    m, share = len(f), 1 - abs2(f)
    moves = 1 if steps is None else steps - 1
    root = np.zeros((kinds * m + 1,) * 2)
    places = np.arange(m)
    root[places, places] = 1 / p
    for kind, part in enumerate([f.real, f.imag][: kinds - 1], 1):
        root[places, kind * m + places] = -2 * part / nonzero(share)
        root[kind * m + places, kind * m + places] = np.sqrt(2 / share)
    found = moves * root.T @ root
    found[places, places] += (steps is not None) / p**2
    found[-1, -1] = n * (steps or 1) / noise_var**2
    return found
