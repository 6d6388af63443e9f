"""Changes of one variance at a time, for unit columns and unit noise.

With ``C = B diag(p) Bᴴ + I``, they need ``H = BᴴC⁻¹B``, its diagonal S, and ``Q = BᴴC⁻¹y``.
"""

from collections.abc import Iterator

import numpy as np

from sbltheory.fields import Array, abs2, adjoint

from ...gram import GramRows
from ...triangular import inverse_factor, triangular_product

_DELAY = 48
_TINY = 1e-15


def gains(p: Array, S: Array, Q: Array) -> tuple[Array, Array]:
    """The fall in ``yᴴC⁻¹y + ln det C`` per snapshot at each best p_i, and the factor on det C."""
    energy = (Q * Q.conj()).real
    ratio = (energy[0] if len(Q) == 1 else energy.mean(axis=0)) / S
    factor = np.maximum(ratio, 1 + _TINY - p * S)
    return ratio - ratio / factor - np.log(factor), factor


class Statistics:
    """Computed afresh: S, Q as (snapshots, m), and H for any chosen columns.

    ``mean`` and ``variances`` are those of the ``active`` components. ``cost`` is
    ``yᴴC⁻¹y + ln det C``, summed over the snapshots.
    """

    def __init__(self, gram: GramRows, y: Array, p: Array) -> None:
        self._B, self.active = gram.B, np.flatnonzero(p)
        active, rows = self.active, gram[self.active]
        whitener = np.zeros((0, 0))
        self._explained = rows
        if len(active):
            whitener = inverse_factor(rows[:, active] + np.diag(1 / p[active]))
            self._explained = triangular_product(whitener, rows)
        columns = self._B[:, active]
        self.mean = mean = adjoint(whitener) @ (whitener @ (adjoint(columns) @ y))
        self.variances, residual = abs2(whitener).sum(axis=0), y - columns @ mean
        log_det = np.log(p[active] / abs2(whitener.diagonal())).sum()
        misfit = abs2(residual).sum() + abs2(mean).sum(axis=1) @ (1 / p[active])
        self.cost = float(misfit + y.shape[1] * log_det)
        self.S = np.maximum(1 - abs2(self._explained).sum(axis=0), _TINY)
        self.Q = (adjoint(residual) @ self._B).conj()
        # Where p is large the differences above cancel, and these forms do not.
        self._is_strong = p[active] > 1
        self._weighted = whitener / p[active]
        strong = active[self._is_strong]
        self._precisions = 1 / p[strong]
        spread = abs2(self._weighted).sum(axis=0)[self._is_strong]
        self.S[strong] = np.maximum(self._precisions - spread, _TINY * self._precisions)
        self.Q[:, strong] = mean[self._is_strong].T * self._precisions
        self._rows = rows

    def block(self, others: Array) -> tuple[Array, Array]:
        """The active columns followed by ``others``, and H on them."""
        chosen, k = np.concatenate([self.active, others]), len(self.active)
        H = np.empty((len(chosen), len(chosen)), self._B.dtype)
        H[:k] = self._rows[:, chosen]
        H[k:, :k] = adjoint(H[:k, k:])
        added = self._B[:, others]
        H[k:, k:] = adjoint(added) @ added
        explained = self._explained[:, chosen]
        # For an active column b_i, C⁻¹ b_i is B Σ e_i / p_i.
        strong = np.flatnonzero(self._is_strong)
        explained[:, strong] = -self._weighted[:, strong]
        H[strong], H[:, strong] = 0, 0
        H[strong, strong] = self._precisions
        return chosen, H - adjoint(explained) @ explained


def climb(p: Array, S: Array, Q: Array, H: Array, least_gain: float) -> Iterator[None]:
    """Make the best change, in place, for as long as it gains more than ``least_gain``.

    Each is of rank one in H. They are collected and applied together as one matrix product.
    """
    rows, weighted = np.empty((2, _DELAY, len(p)), H.dtype)
    waiting = 0
    while True:
        gain, factors = gains(p, S, Q)
        i = gain.argmax()
        if not least_gain < gain[i] < np.inf:
            return
        factor, own = factors[i], S[i]
        is_deleted = factor <= 1 + _TINY - p[i] * own
        row = rows[waiting] = H[i] - weighted[:waiting, i] @ rows[:waiting]
        weighted[waiting] = change = row.conj() * ((factor - 1) / (own * factor))
        p[i] = 0 if is_deleted else max(p[i] + (factor - 1) / own, 0)
        match = Q[:, i, None] / factor
        S -= (change * row).real
        Q -= (factor * match) * change
        S[i], Q[:, i, None] = own / factor, match
        waiting = (waiting + 1) % _DELAY
        if not waiting:
            H -= weighted.T @ rows
        yield
