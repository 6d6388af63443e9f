"""What SAVE, BP and GAMP converge to on one small matrix, and when."""

from functools import cache
from typing import Any

import numpy as np

from sbltheory import Model, algorithms, equivalents, priors
from sbltheory.fields import Array, normal

from ...quiet import solve_quietly
from ..claim import Claim, Control
from .draws import iid, posterior_variances, profile

_NOISE_VAR = 0.1
_SHIFTS = (0.0, 0.3, 0.4, 0.5)
_LOADING_STEPS = (-0.3, -0.1, 0.0, 0.1, 0.3)
_RATE_METHOD = (
    "The factor is fitted to the distance from the dense solution over the second half of a run of "
    "the estimator, which ends before rounding or overflow. 2% is allowed for the faster modes."
)
_GAUSSIAN = "The prior variances and the noise variance σ² > 0 are held fixed."


def _matrix(n: int = 12, m: int = 20, shift: float = 0.0) -> Array:
    return iid(np.random.default_rng(0), n, m, "real") + shift / np.sqrt(n)


def _known(m: int) -> dict[str, Any]:
    return {"prior": priors.Gaussian(profile(m)), "noise_var": _NOISE_VAR}


def _data(A: Array) -> Array:
    return normal(np.random.default_rng(1), (len(A),), "real")


def _lmmse_mean(A: Array) -> Array:
    precision = A.T @ A + np.diag(_NOISE_VAR / profile(A.shape[1]))
    return np.linalg.solve(precision, A.T @ _data(A))


def _solve(A: Array, method: str, **options: Any) -> Any:
    return solve_quietly(A, _data(A), method, **_known(A.shape[1]), **options)


def _error_factor(A: Array, **options: Any) -> float:
    """By how much a sweep of the real estimator multiplies its error."""
    history = _solve(A, max_iter=200, tol=0, keep_history=True, **options).history
    errors = np.linalg.norm(np.array(history) - _lmmse_mean(A), axis=1)
    errors = errors[errors > 1e-10]
    late = np.log(errors[len(errors) // 2 :])
    return float(np.exp(np.polyfit(np.arange(len(late)), late, 1)[0]))


@cache
def _analysis(schemes: tuple[str, ...], n: int = 12, m: int = 20, shift: float = 0.0) -> Any:
    return algorithms.convergence(_matrix(n, m, shift), schemes=schemes, **_known(m))


def _radii(name: str, n: int = 12, m: int = 20) -> list[float]:
    return [_analysis((name,), n, m, shift)[name].radius for shift in _SHIFTS]


def _factors(name: str, n: int = 12, m: int = 20) -> list[float]:
    options = _analysis((name,), n, m, 0.0)[name].options
    return [_error_factor(_matrix(n, m, shift), **options) for shift in _SHIFTS]


def _loadings() -> Array:
    return _analysis(("save-loaded",)).least_loading + np.array(_LOADING_STEPS)


def _loaded_radii() -> dict[str, Any]:
    analysis = _analysis(("save-loaded",))
    largest, best = 2 * (1 + analysis.least_loading), analysis["save-loaded"]
    smallest = (1 + best.options["loading"]) * 2 - largest
    shares = 1 / (1 + _loadings())
    radii = np.maximum(largest * shares - 1, 1 - smallest * shares)
    return {"about the threshold": radii, "best loading": best.radius}


def _loaded_factors() -> dict[str, Any]:
    options = _analysis(("save-loaded",))["save-loaded"].options
    factors = [_error_factor(_matrix(), **options | {"loading": one}) for one in _loadings()]
    return {"about the threshold": factors, "best loading": _error_factor(_matrix(), **options)}


def _cures(name: str) -> list[tuple[Array, Any]]:
    behaviours = [(s, _analysis((name,), 10, 14, shift=s)[name]) for s in (0.7, 1.0)]
    return [(_matrix(10, 14, shift), behaviour) for shift, behaviour in behaviours]


def _cured_factors(name: str) -> list[float]:
    return [_error_factor(A, **(one.options | one.cure)) for A, one in _cures(name)]


def _uneven_matrix() -> Array:
    kept = np.random.default_rng(2).random((12, 20)) < 0.4
    return _matrix(shift=0.3) * kept * np.geomspace(3, 0.3, 12)[:, None]


CLAIMS = [
    Claim(
        name="save-convergence",
        title="Sequential SAVE always converges; parallel SAVE need not",
        statement="Let J be the posterior precision, D its diagonal and L its part below that. In "
        "the long run, a sweep of SAVE multiplies the distance from the LMMSE mean by a spectral "
        "radius. For sequential updates it is below 1 on every matrix; for parallel ones it can be "
        "far above.",
        formulas=[
            r"\rho_{\mathrm{sequential}} = \rho\left((D + L)^{-1} L^H\right) < 1, \qquad "
            r"\rho_{\mathrm{parallel}} = \rho\left(I - D^{-1} J\right)"
        ],
        hypotheses=_GAUSSIAN,
        experiment="One 12 by 20 Gaussian matrix, with each of four constants added to its "
        f"entries in turn. {_RATE_METHOD}",
        basis="proved",
        theory=lambda: {"sequential": _radii("save"), "parallel": _radii("save-parallel")},
        simulation=lambda: {"sequential": _factors("save"), "parallel": _factors("save-parallel")},
        control=Control(
            "The radius of the parallel schedule is taken to govern the sequential one.",
            lambda: {"sequential": _radii("save-parallel")},
        ),
        rtol=0.02,
        axis="mean added, in rising order",
    ),
    Claim(
        name="save-loading",
        title="Diagonal loading cures parallel SAVE",
        statement="Let μ be the eigenvalues of the posterior precision J scaled to a unit "
        "diagonal. Parallel SAVE with the loading ℓD converges to the LMMSE mean if and only if ℓ "
        "is above max μ/2 − 1, and fastest at (max μ + min μ)/2 − 1.",
        formulas=[
            r"x \leftarrow x + \frac{D^{-1}(A^H y/\sigma^2 - Jx)}{1 + \ell}, \qquad "
            r"\rho = \max_\mu \left|1 - \frac{\mu}{1 + \ell}\right|"
        ],
        hypotheses=_GAUSSIAN,
        experiment="One 12 by 20 Gaussian matrix, at the best loading and at five about the "
        f"threshold, which is the third. {_RATE_METHOD}",
        basis="proved",
        theory=_loaded_radii,
        simulation=_loaded_factors,
        control=Control(
            "Loading is taken to divide the unloaded radius by 1 + ℓ.",
            lambda: {"about the threshold": _radii("save-parallel")[0] / (1 + _loadings())},
        ),
        rtol=0.02,
        axis="loading, in rising order",
    ),
    Claim(
        name="save-variances",
        title="SAVE's variances are too small",
        statement="The variance that SAVE reports for a component is never above its LMMSE "
        "variance, and equals it only if its column is orthogonal to all the others.",
        formulas=[r"v_i = 1/J_{ii} \leq \left[J^{-1}\right]_{ii}"],
        hypotheses=_GAUSSIAN,
        experiment="SAVE against a dense solve, on one sparse 12 by 20 matrix with uneven rows.",
        basis="proved",
        theory=lambda: {
            "variances": posterior_variances(_uneven_matrix(), profile(20), _NOISE_VAR)
        },
        simulation=lambda: {"variances": _solve(_uneven_matrix(), "save").variance},
        control=Control(
            "The same bound is claimed for BP.",
            simulation=lambda: {"variances": _solve(_uneven_matrix(), "bp").variance},
        ),
        relation="at most",
        axis="component",
    ),
    Claim(
        name="save-reported",
        title="What SAVE reports",
        statement="SAVE reports for each component the variance that it would have if all the "
        "others were known.",
        formulas=[r"v_i = \left(1/p_i + \|a_i\|^2/\sigma^2\right)^{-1}"],
        hypotheses=_GAUSSIAN,
        experiment="SAVE on one sparse 12 by 20 matrix with uneven rows.",
        basis="proved",
        theory=lambda: equivalents.mean_field_variances(
            Model(matrix=_uneven_matrix(), **_known(20))
        ),
        simulation=lambda: _solve(_uneven_matrix(), "save").variance,
        control=Control(
            "It reports the posterior variances.",
            lambda: posterior_variances(_uneven_matrix(), profile(20), _NOISE_VAR),
        ),
        axis="component",
    ),
    Claim(
        name="fixed-point-means",
        title="SAVE, BP and GAMP converge to the LMMSE mean, if at all",
        statement="Under a Gaussian prior, every fixed point of SAVE, BP, GAMP and the SVD forms "
        "of GAMP has the exact LMMSE mean, on any matrix and however wrong its variances are.",
        formulas=[r"\hat{x} = \left(A^H A + \sigma^2 P^{-1}\right)^{-1} A^H y"],
        hypotheses=_GAUSSIAN,
        experiment="Each estimator against a dense solve, on one sparse 12 by 20 matrix with "
        "uneven rows and a non-zero mean.",
        basis="proved",
        theory=lambda: dict.fromkeys(
            ("save", "bp", "gamp", "svd-gamp", "utamp"), _lmmse_mean(_uneven_matrix())
        ),
        simulation=lambda: {
            method: _solve(_uneven_matrix(), method, tol=1e-10).mean
            for method in ("save", "bp", "gamp", "svd-gamp", "utamp")
        },
        control=Control(
            "BP is stopped after five sweeps.",
            simulation=lambda: {"bp": _solve(_uneven_matrix(), "bp", max_iter=5).mean},
        ),
        rtol=1e-6,
        axis="component",
    ),
    Claim(
        name="bp-convergence",
        title="A spectral radius decides whether the means of BP converge",
        statement="Once the variances have settled, a sweep of BP is a linear map L of the "
        "messages' means. In the long run, a sweep multiplies the error by its spectral radius, "
        "for any y. That holds on the measurement graph and between pairs of components.",
        formulas=[
            r"X \leftarrow L X + b(y), \qquad \text{convergence} \Leftrightarrow \rho(L) < 1"
        ],
        hypotheses=f"{_GAUSSIAN} The variances of pairwise BP converge.",
        experiment="Gaussian matrices with each of four constants added to the entries: 10 by 14 "
        f"for the measurement graph, 40 by 6 for pairs. {_RATE_METHOD}",
        basis="proved",
        theory=lambda: {
            "measurements": _radii("bp", 10, 14),
            "pairs": _radii("bp-pairwise", 40, 6),
        },
        simulation=lambda: {
            "measurements": _factors("bp", 10, 14),
            "pairs": _factors("bp-pairwise", 40, 6),
        },
        control=Control(
            "The mean of the entries is taken not to matter.",
            lambda: {"measurements": np.full(len(_SHIFTS), _radii("bp", 10, 14)[0])},
        ),
        rtol=0.02,
        axis="mean added, in rising order",
    ),
    Claim(
        name="damping-cures",
        title="The damping that convergence proposes cures BP and GAMP",
        statement="Where the means of BP or GAMP diverge, taking only a share θ of each step can "
        "make them converge, at the spectral radius of the damped sweep.",
        formulas=[r"X \leftarrow (1 - \theta) X + \theta X_{\mathrm{new}}"],
        hypotheses=f"{_GAUSSIAN} Some θ brings the radius below 1.",
        experiment="One 10 by 14 Gaussian matrix with each of two constants added to its entries, "
        f"large enough that both methods diverge undamped. {_RATE_METHOD}",
        basis="proved",
        theory=lambda: {n: [one.cured_radius for _, one in _cures(n)] for n in ("bp", "gamp")},
        simulation=lambda: {name: _cured_factors(name) for name in ("bp", "gamp")},
        control=Control(
            "Damping is taken to leave the radius as it is.",
            lambda: {n: [one.radius for _, one in _cures(n)] for n in ("bp", "gamp")},
        ),
        rtol=0.02,
        axis="mean added, in rising order",
    ),
]
