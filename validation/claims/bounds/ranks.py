"""How many variances the covariance of the data can tell apart."""

from functools import cache

import numpy as np

from sbltheory import Model, priors
from sbltheory.fields import Array, normal
from sbltheory.identifiability import identify

from ..claim import Claim, Control

_COLUMNS = [4, 7, 10, 13, 16, 24]
_LIMITS = {"real": 10, "complex": 16, "adjacent DFT rows": 7, "DFT rows 0, 1, 4, 6": 13, "±1": 7}
_SOURCES = [2, 9, 15, 22, 28, 35]


def _dft(rows: list[int], m: int) -> Array:
    return np.exp(-2j * np.pi * np.outer(rows, np.arange(m)) / m)


@cache
def _matrices(name: str) -> list[Array]:
    rng = np.random.default_rng(0)
    signs = 1 - 2 * (np.array([0, 1, 2, 4, 3, 5, 6, 7] * 3) >> np.arange(4)[:, None] & 1)
    wide = {"real": normal(rng, (4, 24), "real"), "complex": normal(rng, (4, 24), "complex")}
    wide |= {
        "adjacent DFT rows": _dft([0, 1, 2, 3], 24),
        "DFT rows 0, 1, 4, 6": _dft([0, 1, 4, 6], 24),
    }
    return [(wide | {"±1": signs})[name][:, :m] for m in _COLUMNS]


def _effects(A: Array) -> Array:
    outer = np.array([np.outer(a, a.conj()).ravel() for a in A.T]).T
    return np.vstack([outer.real, outer.imag])


def _identified(A: Array, variances: Array | float = 1.0) -> int:
    return identify(Model(priors.Gaussian(variances), A, noise_var=1), "variances").nullity


def _rank_theory() -> dict[str, Array]:
    found = [A.shape[1] - _identified(A) for name in _LIMITS for A in _matrices(name)]
    stated = {name: np.minimum(_COLUMNS, limit) for name, limit in _LIMITS.items()}
    return stated | {"all, by identify": np.array(found)}


def _ranks() -> dict[str, Array]:
    ranks = {
        name: np.array([np.linalg.matrix_rank(_effects(A), rtol=1e-12) for A in _matrices(name)])
        for name in _LIMITS
    }
    return ranks | {"all, by identify": np.concatenate(list(ranks.values()))}


def _profiles() -> list[Array]:
    return [np.isin(np.arange(40), _SOURCES[:k]).astype(float) for k in range(1, 7)]


def _is_unique() -> list[bool]:
    """Whether no profile with the same covariance puts any power off the support."""
    from scipy.optimize import linprog

    effects = _effects(_dft([0, 1, 2, 3], 40))
    return [-linprog(p - 1, A_eq=effects, b_eq=effects @ p).fun < 1e-7 for p in _profiles()]


CLAIMS = [
    Claim(
        name="rank-limits",
        title="How many variances can be identified",
        statement="The variances are identifiable if and only if the outer products of the columns "
        "are linearly independent. With n rows their rank rises with m up to a limit: n(n + 1)/2 "
        "for a generic real matrix, n² for a complex one, the number of distinct row differences "
        "for rows of a DFT, and n(n − 1)/2 + 1 for signs.",
        formulas=[r"\mathrm{rank}\,\{a_i a_i^H\} = \min(m, D)"],
        hypotheses="The variances are positive and the noise variance is known.",
        experiment="The rank of the map from variances to covariance is found by a dense SVD, for "
        f"n = 4 and m in {_COLUMNS}. It is set beside the limits, and beside what identify finds.",
        basis="proved",
        theory=_rank_theory,
        simulation=_ranks,
        control=Control(
            "The generic complex limit is used for every matrix.",
            lambda: {name: np.minimum(_COLUMNS, 16) for name in _LIMITS},
        ),
        axis="matrix, by growing m",
    ),
    Claim(
        name="zero-variances",
        title="Zero variances can make a singular model identifiable",
        statement="A profile is the only one with its covariance if and only if no change that "
        "keeps the covariance is non-negative on its zeros. So n adjacent rows of a DFT identify "
        "any n − 1 active components, however many columns there are.",
        formulas=[
            r"\sum_i \delta_i a_i a_i^H = 0,\ \ "
            r"\delta_i \geq 0 \mathrm{\ where\ } p_i = 0 \ \Rightarrow\ \delta = 0"
        ],
        hypotheses="The noise variance is known, and no variance may be negative.",
        experiment="For 4 rows of the 40-point DFT and 1 to 6 active components, a linear program "
        "looks for another profile with the same covariance. The value is 1 where there is none.",
        basis="proved",
        theory=lambda: [not _identified(_dft([0, 1, 2, 3], 40), p) for p in _profiles()],
        simulation=_is_unique,
        control=Control(
            "Only the active columns are tested, as if the support were known.",
            lambda: [not _identified(_dft([0, 1, 2, 3], 40)[:, p > 0]) for p in _profiles()],
        ),
        axis="active components",
    ),
]
