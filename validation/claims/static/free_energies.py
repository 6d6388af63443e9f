"""The exact, mean-field and Bethe free energies, against their definitions."""

from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np

from sbltheory import Model, free_energy, priors
from sbltheory.fields import KAPPA, Array, Field, abs2, adjoint, normal

from ..claim import Claim, Control
from .draws import iid, profile

_FIELDS: tuple[Field, ...] = ("real", "complex")
_N, _M, _NOISE_VAR, _DRAWS, _SWEEPS = 20, 5, 0.1, 100, 200
_VARIANCES = profile(_M)
_SETTING = f"A is one {_N} by {_M} matrix with correlated columns per field, and σ² = {_NOISE_VAR}."


@cache
def _data(field: Field) -> tuple[Array, Array]:
    rng = np.random.default_rng(2)
    A = iid(rng, _N, _M, field) + 0.4 * iid(rng, _N, 1, field)
    return A, A @ np.sqrt(_VARIANCES) + np.sqrt(_NOISE_VAR) * normal(rng, (_N,), field)


def _library(function: Callable[..., float], field: Field, **options: str) -> float:
    A, y = _data(field)
    return function(Model(priors.Gaussian(_VARIANCES), A, noise_var=_NOISE_VAR), y, **options)


def _posterior(field: Field) -> tuple[Array, Array]:
    A, y = _data(field)
    J = adjoint(A) @ A / _NOISE_VAR + np.diag(1 / _VARIANCES)
    return np.linalg.solve(J, adjoint(A) @ y / _NOISE_VAR), J


def _surprise(squares: Array, variances: Array | float, field: Field) -> Array:
    """Minus the log-density of independent Gaussian entries, summed down the first axis."""
    kappa = KAPPA[field]
    return kappa * np.sum(squares.T / variances + np.log(np.pi * variances / kappa), axis=-1)


def _entropy(precision: Array, field: Field) -> float:
    kappa = KAPPA[field]
    return kappa * (len(precision) * (1 + np.log(np.pi / kappa)) - np.linalg.slogdet(precision)[1])


def _energy(field: Field, x: Array) -> Array:
    """``−ln p(x, y)`` for each column of x."""
    A, y = _data(field)
    likelihood = _surprise(abs2(y[:, None] - A @ x), _NOISE_VAR, field)
    return likelihood + _surprise(abs2(x), _VARIANCES, field)


def _sampled(rng: np.random.Generator) -> dict[str, float]:
    values = {}
    for field in _FIELDS:
        mean, J = _posterior(field)
        for name, precision in (("exact", J), ("mean field", np.diag(J.diagonal()))):
            white = normal(rng, (_M, _DRAWS), field)
            x = mean[:, None] + np.linalg.solve(adjoint(np.linalg.cholesky(precision)), white)
            values[f"{name}, {field}"] = _energy(field, x).mean() - _entropy(precision, field)
    return values


def _functional(field: Field, factors: Array, scopes: Array, own: Array) -> float:
    """Run BP on any Gaussian factor graph, and return its Bethe functional less the exact one.

    ``factors`` holds an m by m precision for each factor, ``scopes`` the components that it joins,
    and ``own`` the precision of each component's own factor.
    """
    sent = np.zeros(scopes.shape)
    for _ in range(_SWEEPS):
        cavities = own + sent.sum(axis=0) - sent
        beliefs = factors + cavities[:, :, None] * np.eye(_M)
        covariances = np.linalg.inv(beliefs)
        sent = scopes * (1 / covariances.diagonal(axis1=1, axis2=2).real - cavities)
    marginals = own + sent.sum(axis=0)
    spread = np.einsum("kij,kji->", factors, covariances).real + np.sum(own / marginals)
    mean, J = _posterior(field)[0][:, None], _posterior(field)[1]
    energy = _energy(field, mean)[0] + KAPPA[field] * spread
    joint = sum(_entropy(b[s][:, s], field) for b, s in zip(beliefs, scopes, strict=True))
    single = np.array([_entropy(np.array([[value]]), field) for value in marginals])
    exact = _energy(field, mean)[0] + KAPPA[field] * _M - _entropy(J, field)
    return float(energy - joint + (scopes.sum(axis=0) - 1) @ single - exact)


def _bethe_functionals() -> dict[str, list[float]]:
    def measurement(field: Field) -> float:
        factors = np.array([np.outer(row.conj(), row) / _NOISE_VAR for row in _data(field)[0]])
        return _functional(field, factors, np.ones((_N, _M), bool), 1 / _VARIANCES)

    def pairwise(field: Field) -> float:
        J = _posterior(field)[1]
        scopes = np.array([np.isin(np.arange(_M), pair) for pair in combinations(range(_M), 2)])
        factors = (J - np.diag(J.diagonal())) * scopes[:, :, None] * scopes[:, None, :]
        return _functional(field, factors, scopes, J.diagonal().real)

    return {
        graph.__name__: [graph(field) for field in _FIELDS] for graph in (measurement, pairwise)
    }


def _loop_gaps(approximation: Callable[[Model], float]) -> list[float]:
    models = [Model(priors.Gaussian(1), [[1, 1], [1, sign]], noise_var=1) for sign in (-1, 1)]
    return [approximation(model) - free_energy.exact(model) for model in models]


CLAIMS = [
    Claim(
        name="free-energy-mean-field",
        title="Exact and mean-field free energies",
        statement="The variational free energy E[−ln p(x, y)] − H(q) is F = −ln p(y) at the "
        "posterior. At the best product of marginals it is larger by the gap below, where J is the "
        "posterior precision, and β is 1 for real and 2 for complex data.",
        formulas=[
            r"F_{\mathrm{MF}} - F = \frac{\beta}{2}"
            r"\left(\sum_i \ln J_{ii} - \ln\det J\right)"
        ],
        hypotheses="The prior and the noise are Gaussian, with independent components.",
        experiment=f"{_SETTING} A trial averages the energy over {_DRAWS} draws from each q.",
        basis="proved",
        theory=lambda: {
            f"{name}, {field}": _library(function, field)
            for field in _FIELDS
            for name, function in (
                ("exact", free_energy.exact),
                ("mean field", free_energy.mean_field),
            )
        },
        simulation=_sampled,
        control=Control(
            "Mean field is taken to be exact, because its means are.",
            lambda: {f"mean field, {f}": _library(free_energy.exact, f) for f in _FIELDS},
        ),
        trials=4000,
    ),
    Claim(
        name="free-energy-bethe",
        title="Bethe free energies",
        statement="At BP's fixed point, the Bethe free energy is F with L in place of ln det J. "
        "The first L is for a factor per measurement, the second for a factor per pair. vᵢ is a "
        "belief's variance, and V and 1/K are the variances that the components send.",
        formulas=[
            r"L = -\sum_i \ln v_i + \sum_{k,i} \ln\frac{v_i}{V_{ki}}"
            r" + \sum_k \ln\left(1 + \sum_i |A_{ki}|^2 V_{ki}/\sigma^2\right)",
            r"L = -\sum_i \ln v_i + \sum_{i<j} \ln\left[v_i v_j (K_{ij}K_{ji} - |J_{ij}|^2)\right]",
        ],
        hypotheses="The prior and the noise are Gaussian, with independent components, and BP has "
        "a fixed point.",
        experiment=f"{_SETTING} BP runs by inverting each factor's belief, and the Bethe "
        "functional is evaluated on those beliefs. The values are its gaps to F.",
        basis="proved",
        theory=lambda: {
            graph: [
                _library(free_energy.bethe, f, graph=graph) - _library(free_energy.exact, f)
                for f in _FIELDS
            ]
            for graph in ("measurement", "pairwise")
        },
        simulation=_bethe_functionals,
        control=Control(
            "BP is taken to be exact, because its means are.",
            lambda: {"measurement": [0, 0], "pairwise": [0, 0]},
        ),
        axis=("real", "complex"),
    ),
    Claim(
        name="free-energy-no-bound",
        title="The Bethe free energy is no bound",
        statement="Mean field never lies below the exact free energy, but the Bethe value can lie "
        "on either side of it. With one loop, A = [1 1; 1 ∓1] and unit variances, det J is 9 or 5, "
        "and the gaps are as below; φ is the golden ratio.",
        formulas=[
            r"F_B - F = 2\ln\varphi - \frac{1}{2}\ln\det J = -0.136,\ +0.158, \qquad "
            r"F_{\mathrm{MF}} - F = \ln 3 - \frac{1}{2}\ln\det J = 0,\ 0.294"
        ],
        hypotheses="Real data, and a factor per measurement.",
        experiment="The library's BP runs on both matrices, and is set against the closed forms.",
        basis="proved",
        theory=lambda: {
            "Bethe gap": 2 * np.log((1 + np.sqrt(5)) / 2) - np.log([9, 5]) / 2,
            "mean-field gap": np.log(np.array([9, 9]) / [9, 5]) / 2,
        },
        simulation=lambda: {
            "Bethe gap": _loop_gaps(free_energy.bethe),
            "mean-field gap": _loop_gaps(free_energy.mean_field),
        },
        control=Control(
            "The Bethe value is taken to be an upper bound, with a gap of the same size.",
            lambda: {"Bethe gap": np.abs(_loop_gaps(free_energy.bethe))},
        ),
        axis="matrix",
    ),
]
