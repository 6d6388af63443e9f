"""What the data say about the dynamics: whether they can be learned, and how well."""

from functools import cache
from typing import Any

import numpy as np

import sbltheory as sbl
from sbltheory import bounds, matrices, priors
from sbltheory.fields import Array, Field, normal

from ..claim import Claim, Control

_FIELDS: tuple[Field, ...] = ("real", "complex")
_POLES = [[0.7] * 3, [0.0] * 3, [0.7] * 4, [0.0] * 4, [0.7] * 6, [0.7, -0.4] * 3, [0.0, 0.5] * 4]
_STEPS, _RECORDS = 8, 1000
_LONG = 50
_FRESH_STEPS = 10


def _with_poles(poles: list[float], field: Field) -> sbl.DynamicModel:
    A = normal(np.random.default_rng(0), (2, len(poles)), field)
    return sbl.DynamicModel(priors.Gaussian(1), A, correlation=poles, noise_var=1)


def _nullity_by_rank(model: sbl.DynamicModel) -> int:
    """From the derivatives of the covariances at lags 0 to 11, by a dense SVD."""
    A, lags = model.sample(steps=1).A, np.arange(12)[:, None, None]
    effects = [(lags == 0) * np.eye(2)]
    for a, f in zip(A.T, model.correlation, strict=True):
        outer = np.outer(a, a.conj())
        slope = lags * f ** np.maximum(lags - 1, 0) * outer
        effects += [f**lags * outer, slope, *[1j * slope] * (model.field == "complex")]
    rows = np.reshape(effects, (len(effects), -1))
    return len(rows) - int(np.linalg.matrix_rank(np.hstack([rows.real, rows.imag]), rtol=1e-11))


def _for_all_poles(nullity: Any) -> dict[str, list[int]]:
    return {field: [nullity(_with_poles(poles, field)) for poles in _POLES] for field in _FIELDS}


@cache
def _small(is_constant: bool) -> sbl.DynamicModel:
    A = normal(np.random.default_rng(2), (_STEPS, 2, 2), "real")
    prior = priors.Gaussian([1, 0.5])
    return sbl.DynamicModel(prior, A[0] if is_constant else A, correlation=[0.8, -0.5], noise_var=1)


def _squared_score(rng: np.random.Generator) -> Array:
    """The mean over many records, from the likelihood of a Kalman filter that runs on them all."""
    model = _small(False)
    p, f, matrices = model.prior.variances, model.correlation, model.sample().A
    x, records = np.sqrt(p) * rng.standard_normal((_RECORDS, 2)), []
    for A in matrices:
        x = f * x + np.sqrt(model.innovation_var) * rng.standard_normal(x.shape)
        records.append(x @ A.T + rng.standard_normal(x.shape))

    def evidence(theta: Array) -> Array:
        p, noise_var, f = theta[:2], theta[2], theta[3:]
        mean, P, total = np.zeros_like(x), np.diag(p), np.zeros(_RECORDS)
        for A, y in zip(matrices, records, strict=True):
            W, new = np.linalg.inv(A @ P @ A.T + noise_var * np.eye(2)), y - mean @ A.T
            total += (np.log(np.linalg.det(W)) - np.vecdot(new @ W, new)) / 2
            mean = f * (mean + new @ W @ A @ P)
            P = np.outer(f, f) * (P - P @ A.T @ W @ A @ P) + np.diag(p * (1 - f**2))
        return total

    theta = np.array([*p, model.noise_var, *f])
    moved = np.array([evidence(theta + step) for step in 1e-7 * np.eye(5)])
    return (((moved - evidence(theta)) / 1e-7) ** 2).mean(axis=1)


def _diagonal(is_constant: bool, **options: Any) -> Array:
    return bounds.information(_small(is_constant), **options).matrix.diagonal()


def _fresh(m: int) -> sbl.DynamicModel:
    family, prior = matrices.IID(m // 2, m), priors.Gaussian(1)
    return sbl.DynamicModel(prior, family, correlation=0.8, noise_var=0.1, matrix_correlation=0)


def _mean_bounds(m: int, **options: Any) -> dict[str, float]:
    found = bounds.information(_fresh(m), steps=_FRESH_STEPS, **options).known("noise_var")
    return {name: found.crb(name).mean() for name in ("variances", "correlation")}


CLAIMS = [
    Claim(
        name="dynamic-identifiability",
        title="When the dynamics can be identified",
        statement="Group the components by equal correlation. With a constant "
        "matrix, the variances, "
        "correlations and noise are locally identifiable if and only if the outer products of the "
        "columns are independent within each group, and those with correlation 0 stay so with the "
        "identity added. So the noise is never confounded with correlated components, and the "
        "static limit on their number holds for each group alone.",
        formulas=[
            r"\mathrm{E}\, y_{t+k} y_t^H = \sum_i p_i f_i^k a_i a_i^H + \sigma^2 I\, [k = 0]"
        ],
        hypotheses="All variances are positive, and the correlations are below 1 in magnitude.",
        experiment="A has 2 rows. The cases, as the number of components and their correlations, "
        "are "
        + "; ".join(f"{len(p)} at {' and '.join(map(str, dict.fromkeys(p)))}" for p in _POLES)
        + ". The nullity that identify finds from the groups is set beside that of a dense SVD "
        "of the derivatives of 12 lags.",
        basis="proved",
        theory=lambda: _for_all_poles(lambda model: sbl.identify(model).nullity),
        simulation=lambda: _for_all_poles(_nullity_by_rank),
        control=Control(
            "The verdict on the static model is used.",
            lambda: _for_all_poles(lambda model: sbl.identify(model.static).nullity),
        ),
        axis="set of correlations",
    ),
    Claim(
        name="dynamic-information",
        title="The exact information on the dynamics",
        statement="With x integrated out, a record is one Gaussian vector with a covariance C, and "
        "the information is the variance of the score. The filter alone gives that likelihood, so "
        "no smoothing is needed to identify anything. κ is 1/2 for real data and 1 for complex.",
        formulas=[
            r"J_{ab} = \kappa\, \mathrm{tr}(C^{-1} \partial_a C\, C^{-1} \partial_b C)"
            r" = \mathrm{E}\, \partial_a \ln p\; \partial_b \ln p"
        ],
        hypotheses="x is a stationary Gaussian AR(1) process.",
        experiment=f"Two real components are seen through {_STEPS} fixed 2 by 2 matrices. A trial "
        f"draws {_RECORDS} records and averages the squared numerical derivative of the Kalman "
        "filter's log-likelihood. The "
        "entries are the two variances, the noise variance and the two correlations.",
        basis="proved",
        theory=lambda: _diagonal(False),
        simulation=_squared_score,
        control=Control(
            "The hybrid information, of an observer who sees x, is used.",
            lambda: _diagonal(False, form="hybrid"),
        ),
        trials=1000,
        quick_trials=30,
        axis="parameter",
    ),
    Claim(
        name="whittle-information",
        title="Whittle's information is what each further step adds",
        statement="With a constant matrix, each frequency is a static problem whose variances are "
        "the components' spectra φᵢ. The mean of its information over frequency is what one more "
        "step adds to a long record. The information divided by the length gets there only as 1/T.",
        formulas=[
            r"J(T + 1) - J(T) \rightarrow \kappa \left\langle \partial_a "
            r"\phi_i\, \partial_b \phi_j\, "
            r"|a_i^H (A \Phi A^H + \sigma^2 I)^{-1} a_j|^2 \right\rangle_\omega"
        ],
        hypotheses="The matrix is constant, and the record is long beside the filter's memory.",
        experiment=f"The exact information of {_LONG} steps is subtracted from "
        f"that of {_LONG + 1}, "
        "for a real 2 by 2 matrix. The entries are the two variances, the noise variance and the "
        "two correlations.",
        basis="proved",
        theory=lambda: _diagonal(True),
        simulation=lambda: _diagonal(True, steps=_LONG + 1) - _diagonal(True, steps=_LONG),
        control=Control(
            "The exact information is divided by the number of steps.",
            simulation=lambda: _diagonal(True, steps=_LONG) / _LONG,
        ),
        rtol=1e-8,
        axis="parameter",
    ),
    Claim(
        name="dynamic-information-limit",
        title="The information on the dynamics for large fresh matrices",
        statement="The bounds on a component's variance and correlation are "
        "those of that component "
        "seen alone, in the noise Θ of the large-system smoother.",
        formulas=[
            r"J_{ab} \approx \kappa\, \mathrm{tr}(U \partial_a K_i\, U \partial_b K_i), \qquad "
            r"U = (K_i + \Theta)^{-1}"
        ],
        hypotheses="The matrices are i.i.d. and fresh at every step, and the noise is known.",
        experiment=f"A is real with n = m/2, f = 0.8, σ² = 0.1, and there are "
        f"{_FRESH_STEPS} steps. "
        "A trial draws the matrices and averages the exact bounds over the components. The size "
        "is m, and a bias of 2/m is allowed.",
        basis="heuristic",
        theory=lambda m: _mean_bounds(m, form="large-system"),
        simulation=lambda m, rng: _mean_bounds(m, seed=int(rng.integers(2**32))),
        control=Control("The hybrid bounds are used.", lambda m: _mean_bounds(m, form="hybrid")),
        trials={20: 300, 40: 200, 80: 60},
        quick_trials={20: 40},
        finite_size=lambda m: 2 / m,
    ),
]
