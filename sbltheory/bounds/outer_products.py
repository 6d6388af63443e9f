"""The matrices ``a aᴴ`` of the columns, whose independence decides what can be identified."""

from typing import Any

import numpy as np

from ..fields import Array, abs2, adjoint, normal
from .factor import SAFETY, Factor, Form, nonzero
from .moments import hermitian_rows, real_rows

# Matrices such as exp(-2πi k l / m) are computed with errors far above the last bit.
TOLERANCE = 1e-10
MOST_ROOT_ENTRIES = 20_000_000
_MOST_EXACT_SIZE = 150
_UNEVEN = 0.01


def dimension(A: Array) -> int:
    """That of the symmetric or Hermitian matrices with as many rows as A."""
    n = len(A)
    return n * n if np.iscomplexobj(A) and A.imag.any() else n * (n + 1) // 2


def gram(A: Array, last: Array | None) -> Array:
    """``tr(X Y)`` over the outer products, followed by the Hermitian matrix ``last``.

    Here and below, a 1-D ``last`` stands for a diagonal matrix.
    """
    inner = abs2(adjoint(A) @ A)
    if last is None:
        return inner
    border = last @ abs2(A) if last.ndim == 1 else np.sum(A.conj() * (last @ A), axis=0).real
    return np.block([[inner, border[:, None]], [border, abs2(last).sum()]])


def root(A: Array, last: Array | None) -> Array:
    """Their coordinates as columns: a root of :func:`gram`."""
    rows, columns = np.triu_indices(len(A), 1)
    coordinates = np.hstack([abs2(A).T, real_rows(np.sqrt(2) * (A[rows] * A[columns].conj()).T)])
    if last is not None:
        last = np.diag(last) if last.ndim == 1 else last
        coordinates = np.vstack([coordinates, hermitian_rows(last.astype(A.dtype))])
    return coordinates.T


def _sketched_root(A: Array, last: Array | None) -> Array:
    """``Re gᴴ X h`` for random g and h: the same null space from fewer rows; ``last`` is 1-D."""
    rng, count = np.random.default_rng(0), 2 * A.shape[1] + 50
    g, h = normal(rng, (2, count, len(A)), "complex" if np.iscomplexobj(A) else "real")
    rows = ((g @ A) * (h @ A).conj()).real
    return rows if last is None else np.column_stack([rows, (g * h.conj()).real @ last])


def structure(A: Array, with_noise: bool, tolerance: float) -> Form:
    """A form whose null space is the set of changes that leave the covariance as it is."""
    form = _structure(A, np.ones(len(A)) if with_noise else None, tolerance)
    if not form.is_root or tolerance > TOLERANCE or not A.size:
        return form
    # The gain of a row changes no rank, but its square can push a margin below the tolerance.
    gains = np.sqrt(abs2(A / nonzero(np.sqrt(abs2(A).sum(axis=0)))).sum(axis=1))
    gains = np.where(gains > tolerance * gains.max(), gains / nonzero(gains.max()), 1)
    if gains.min() > _UNEVEN:
        return form
    level = _structure(A / gains[:, None], gains**-2 if with_noise else None, tolerance)
    every = np.arange(A.shape[1] + with_noise)
    return min(form, level, key=lambda x: Factor(x, every, np.zeros((0, len(every)))).nullity)


def _structure(A: Array, last: Array | None, tolerance: float) -> Form:
    from scipy.linalg import lapack

    if A.shape[1] + (last is not None) <= dimension(A):
        inner = gram(A, last)
        margin = max(1e-5, 100 * tolerance**2) * nonzero(inner.diagonal())
        if not lapack.dpotrf(inner - np.diag(margin))[1]:
            return Form(inner)
    is_small = dimension(A) * A.shape[1] <= MOST_ROOT_ENTRIES or dimension(A) <= 2 * A.shape[1]
    return Form((root if is_small else _sketched_root)(A, last), True, tolerance / SAFETY)


def precise_gram(A: Array, last: Array | None) -> Array:
    """:func:`gram` for mpmath numbers."""
    from .multiprecision import product, real_part

    inner = abs(product(adjoint(A), A)) ** 2
    if last is None:
        return inner
    border = real_part(np.sum(A.conj() * product(last, A), axis=0))
    return np.block([[inner, border[:, None]], [border, np.array([(abs(last) ** 2).sum()])]])


def require_exact_size(exact: Any) -> None:
    """Refuse exact arithmetic that would take minutes."""
    if max(exact.shape) > _MOST_EXACT_SIZE:
        raise ValueError(
            f"exact arithmetic is limited to {_MOST_EXACT_SIZE} columns and rows, and the matrix "
            f"has shape {exact.shape}; pass np.array(matrix, complex) to work in double precision"
        )


def stored_tolerance(A: Array) -> float:
    """The rank tolerance for a matrix, which is coarser if it was stored with few digits.

    Many entries that all end after the same few digits were rounded; a handful were meant.
    """
    parts = real_rows(A.ravel())
    parts = parts[np.random.default_rng(0).permutation(len(parts))[:1000]]
    parts = parts[parts != parts.round()]
    digits = np.array([len(np.format_float_scientific(abs(x)).split("e")[0]) - 1 for x in parts])
    long = parts[digits > 3]
    if len(long) < 8:
        return TOLERANCE
    with np.errstate(over="ignore"):
        is_single = (long == long.astype(np.float32)).all()
    if is_single:
        return 1e-6 if (np.frexp(long)[0] * 2**16 % 1).any() else TOLERANCE
    return float(np.clip(10 ** (1.3 - np.median(digits[digits > 3])), TOLERANCE, 1e-3))
