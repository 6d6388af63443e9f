"""Many one-dimensional integrals at once."""

from collections.abc import Callable

import numpy as np

from ..errors import ConvergenceError
from ..fields import Array

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(10)
_POINTS, _WEIGHTS = (_POINTS + 1) / 2, _WEIGHTS / 2
# Panels per call of the integrand, to bound its memory.
_BLOCK = 1024


def integrate(f: Callable[[Array, Array], Array], edges: Array, *, rtol: Array | float) -> Array:
    """Adaptive Gauss-Legendre integrals of non-negative functions; shape (functions, integrals).

    Row j of ``edges`` cuts integral j into its first panels. ``f(x, which)`` takes points with
    their integrals' numbers, and returns (functions, points). A panel is halved until that changes
    the integral by less than its ``rtol``; the halves are then far more accurate still.
    """
    count, edges = len(edges), np.sort(edges, axis=1)
    widths = np.diff(edges, axis=1)
    which, place = np.nonzero(widths > 0)
    start, width = edges[which, place], widths[which, place]

    def panels(start: Array, width: Array, which: Array) -> Array:
        x, owners = start[:, None] + width[:, None] * _POINTS, np.repeat(which, len(_POINTS))
        cuts = range(0, x.size, _BLOCK * len(_POINTS))
        blocks = [f(x.flat[i : i + cuts.step], owners[i : i + cuts.step]) for i in cuts]
        return np.concatenate(blocks, axis=1).reshape(-1, *x.shape) @ _WEIGHTS * width

    def totals(values: Array, which: Array) -> Array:
        return np.array([np.bincount(which, row, count) for row in values])

    whole = panels(start, width, which)
    settled, most_panels = np.zeros((len(whole), count)), 64 * len(which) + 1024
    for _ in range(60):
        start, width = np.append(start, start + width / 2), np.tile(width / 2, 2)
        halves = panels(start, width, np.tile(which, 2))
        refined = halves.reshape(len(whole), 2, -1).sum(axis=1)
        allowed = (rtol * (settled + totals(refined, which)))[:, which] + 1e-300
        is_done = (np.abs(refined - whole) <= allowed).all(axis=0)
        settled += totals(refined[:, is_done], which[is_done])
        if is_done.all():
            return settled
        is_open = np.tile(~is_done, 2)
        start, width, which = start[is_open], width[is_open], np.tile(which, 2)[is_open]
        whole = halves[:, is_open]
        if len(which) > most_panels:
            break
    raise ConvergenceError("an integral over the prior did not converge; is its denoiser finite?")


def antiderivative(f: Callable[[Array], Array], origin: float, ends: Array) -> Array:
    """The integrals from ``origin`` to each of ``ends``, for f smooth on the scale of 1."""
    low, high = min(origin, ends.min()), max(origin, ends.max())
    cuts, place = np.unique(np.r_[origin, ends.ravel(), np.arange(low, high)], return_inverse=True)
    width = np.diff(cuts)
    pieces = f(cuts[:-1, None] + width[:, None] * _POINTS) @ _WEIGHTS * width
    # Summing outwards from the origin keeps small integrals accurate.
    start = place[0]
    sums = np.r_[-np.cumsum(pieces[:start][::-1])[::-1], 0, np.cumsum(pieces[start:])]
    return sums[place[1 : 1 + ends.size]].reshape(ends.shape)
