"""The entry point, and the cure for each kind of divergence."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.fields import Array, adjoint
from sbltheory.model import Model
from sbltheory.priors import Gaussian, Prior

from ..known_prior.amp import Gamp
from ..known_prior.bp import MatrixBp, PairwiseBp
from ..known_prior.save import ParallelSave, SequentialSave
from ..known_prior.scheme import Belief, Scheme
from ..prepared import PreparedMatrix
from .radius import Sweep, spectral_radius
from .result import Behaviour, Convergence

_DAMPED: dict[str, tuple[type[Scheme], dict[str, str]]] = {
    "bp": (MatrixBp, {"method": "bp"}),
    "bp-pairwise": (PairwiseBp, {"method": "bp", "form": "pairwise"}),
    "gamp": (Gamp, {"method": "gamp"}),
}
SCHEMES = ("save", "save-parallel", "save-loaded", *_DAMPED)

_MOST_COLUMNS, _MOST_ENTRIES = 4000, 10_000_000
# The radius and the cure take about 2000 sweeps.
_MOST_MESSAGES = 4_000_000
# Above it, the distance of a radius from 1 is lost in rounding.
_MOST_SNR_DB = 100
_DAMPING_TRIES, _DAMPING_STEP = 20, 0.7


def convergence(
    A: Any,
    *,
    prior: Prior | None = None,
    noise_var: float | None = None,
    snr_db: float | None = None,
    noise_cov: ArrayLike | None = None,
    schemes: str | Iterable[str] | None = None,
) -> Convergence:
    """Will SAVE, BP and GAMP converge on this matrix, how fast, and what cures a divergence?

    The answer holds for every y, under a Gaussian prior with the covariance of ``prior``.

    Parameters
    ----------
    prior
        Unit variances by default.
    noise_var, snr_db, noise_cov
        Give one, as for a ``Model``. A lower noise makes convergence harder.
    schemes
        Any of ``"save"``, ``"save-parallel"``, ``"save-loaded"``, ``"bp"``, ``"bp-pairwise"``
        and ``"gamp"``; by default all that the size of A allows.

    Examples
    --------
    >>> bp = convergence([[1, 1, 1]] * 3, noise_var=0.1)["bp"]
    >>> round(bp.radius, 2), bp.converges, list(bp.cure)
    (1.6, False, ['damping'])
    """
    wanted = [schemes] if isinstance(schemes, str) else SCHEMES if schemes is None else schemes
    names = [checks.choice("schemes", name, SCHEMES) for name in wanted]
    if isinstance(A, PreparedMatrix) and A.noise_var is not None:
        raise ValueError("give the matrix itself and noise_cov=, not a matrix prepared with it")
    given = A if isinstance(A, PreparedMatrix) else PreparedMatrix(A)
    skipped = _oversized(given.n, given.m, names, is_asked=schemes is not None)
    noise: dict[str, Any] = {"noise_var": noise_var, "snr_db": snr_db, "noise_cov": noise_cov}
    model = Model(Gaussian() if prior is None else prior, given.whitened, **noise)
    if not (model.noise_var > 0 and model.snr_db <= _MOST_SNR_DB):
        raise ValueError(
            f"the SNR must be at most {_MOST_SNR_DB} dB, where rates can still be told from 1"
        )

    # Radii do not depend on the units of x and y, so the prior and the noise are scaled to 1.
    whitened, covariance = model.noise_shape.whiten(given.whitened), model.prior.covariance
    turned = whitened if covariance.is_diagonal else whitened @ covariance.axes
    matrix = PreparedMatrix(turned * np.sqrt(covariance.eigenvalues / model.noise_var))
    coupling = _coupling(matrix)
    extremes = 1 + np.linalg.eigvalsh(coupling)[[0, -1]]
    return Convergence(
        {
            name: _behaviour(name, matrix, *extremes.tolist())
            for name in names
            if name not in skipped
        },
        coherence=_coherence(PreparedMatrix(whitened)),
        walk_radius=float(np.linalg.eigvalsh(np.abs(coupling))[-1]),
        least_loading=float(extremes[1] / 2 - 1),
        setting=f"{given.n} by {given.m} matrix, {model.prior!r}, SNR {model.snr_db:.3g} dB"
        + "".join(f"; too large for {name}" for name in skipped),
    )


def _oversized(n: int, m: int, names: list[str], *, is_asked: bool) -> list[str]:
    """The schemes whose analysis would take more than minutes; refused if asked for by name."""
    if m > _MOST_COLUMNS or n * m > _MOST_ENTRIES:
        raise ValueError(
            f"A is {n} by {m}, and convergence takes at most {_MOST_COLUMNS} columns and "
            f"{_MOST_ENTRIES:,} entries; try a smaller matrix of the same kind and shape"
        )
    messages = {"bp": n * m, "bp-pairwise": m * m}
    oversized = [name for name in names if messages.get(name, 0) > _MOST_MESSAGES]
    for name in oversized if is_asked else ():
        raise ValueError(
            f'"{name}" has {messages[name]:,} messages on this matrix, and convergence takes at '
            f"most {_MOST_MESSAGES:,}; name the other schemes, or try a smaller matrix"
        )
    return oversized


def _coherence(matrix: PreparedMatrix) -> float:
    columns = matrix.unit_columns.all_entries
    return min(float(np.abs(np.triu(adjoint(columns) @ columns, 1)).max()), 1.0)


def _sweep_matrix(scheme: Scheme) -> Array:
    """A mean-field sweep of all unit vectors at once, as snapshots."""
    m = scheme.matrix.m
    (swept,), _ = scheme.step((np.eye(m),), Belief(np.ones((m, 1))), 1.0, 1.0)
    return swept


def _coupling(matrix: PreparedMatrix) -> Array:
    """``D^-½ J D^-½ − I``: the parallel sweep, negated and made Hermitian."""
    sweep = _sweep_matrix(ParallelSave(matrix, np.zeros((matrix.n, matrix.m)), np.zeros(())))
    root = np.sqrt(1 + matrix.column_energies)
    return -root[:, None] * sweep / root


def _behaviour(name: str, matrix: PreparedMatrix, least: float, most: float) -> Behaviour:
    """``least`` and ``most`` are the extreme eigenvalues of ``D^-½ J D^-½``."""
    if name in _DAMPED:
        build, options = _DAMPED[name]
        return _damped(Sweep(build(matrix, np.zeros((matrix.n, 1)))), options | {"damping": 1.0})
    if name == "save":
        sweep = _sweep_matrix(SequentialSave(matrix, np.zeros((matrix.n, matrix.m))))
        return Behaviour({"method": "save", "damping": 1.0}, spectral_radius(sweep))

    def radius(loading: float) -> float:
        return max(abs(1 - value / (1 + loading)) for value in (least, most))

    parallel = {"method": "save", "order": "parallel"}
    # The best loading lies just above the least, so it is rounded up for printing.
    best = math.ceil(1000 * (least + most) / 2 - 1e-9) / 1000 - 1
    best = round(best if radius(best) < 1 else best + 1e-3, 3)
    if name == "save-loaded":
        return Behaviour(parallel | {"loading": best}, radius(best))
    cure = ({"loading": best}, radius(best)) if radius(0) >= 1 else (None, None)
    return Behaviour(parallel | {"loading": 0.0}, radius(0), *cure)


def _damped(sweep: Sweep, options: dict[str, Any]) -> Behaviour:
    """Lower the damping until the sweep converges, and on for as long as that helps."""
    if not sweep.has_variances:
        return Behaviour(options, math.inf)
    radius = sweep.radius(1.0)
    if radius < 1:
        return Behaviour(options, radius)
    # What a negative eigenvalue needs; each part of the state is damped in turn.
    damping = min(2 / (1 + radius) ** (1 / len(sweep.sizes)), 1.0) / _DAMPING_STEP**0.5
    cure, best = None, 1.0
    for _ in range(_DAMPING_TRIES):
        damping = float(f"{_DAMPING_STEP * damping:.2g}")
        damped = sweep.radius(damping)
        if damped < best:
            cure, best = {"damping": damping}, damped
        elif cure:
            break
    return Behaviour(options, radius, cure, best if cure else None)
