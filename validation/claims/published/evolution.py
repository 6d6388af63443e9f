"""State evolution with a variance per component, on a given matrix, and the denoiser's slope."""

from functools import cache
from typing import Any

import numpy as np
from scipy.fft import dct
from scipy.special import ndtri

import sbltheory as sbl
from sbltheory import algorithms, equivalents, matrices, priors
from sbltheory.fields import Array, abs2

from ...quiet import solve_quietly
from ..claim import Claim, Control
from ..static.draws import right_invariant

_RATE, _NOISE_VAR, _STEPS, _SIGNALS = 1 / 4, 0.02, 3, 2
_INPUTS, _INPUT_NOISE = np.array([0.3, 0.8, 1.2, 2.0]), 0.25


def _errors(
    A: Any, variances: Array, rng: np.random.Generator, method: str, **options: Any
) -> Array:
    """The mse at each iteration, for one signal. Each half of it has one variance."""
    # Normal quantiles in random places have the prior's law in the limit, with less scatter.
    active = round(_RATE * A.m / 2)
    values = ndtri((np.arange(active) + 0.5) / active)
    half = np.pad(values / values.std(), (0, A.m // 2 - active))
    x = np.sqrt(variances) * rng.permuted([half, half], axis=1).ravel()
    y = A.apply(x[:, None])[:, 0] + np.sqrt(_NOISE_VAR) * rng.standard_normal(A.n)
    options |= {"prior": priors.BernoulliGaussian(_RATE, variances), "noise_var": _NOISE_VAR}
    fit = solve_quietly(
        A, y, method, max_iter=_STEPS, tol=0, damping=1.0, keep_history=True, **options
    )
    return np.mean(abs2(np.array(fit.history) - x), axis=1)


def _variances(m: int) -> Array:
    return np.repeat([1, 0.01], m // 2)


def _singular_values(m: int) -> Array:
    return np.sqrt(np.geomspace(4, 0.4, 3 * m // 8))


def _profile_theory(m: int) -> Array:
    p, history = _variances(m), []
    spread = _RATE * p
    for _ in range(_STEPS):
        linear = equivalents.right_invariant(spread, _singular_values(m), _NOISE_VAR)
        w = 1 / (1 / linear.per_component[0] - 1 / spread[0])
        mmse = p * priors.BernoulliGaussian(_RATE).unit_mmse(w / p, "real", 1)
        history.append(mmse.mean())
        spread = 1 / (1 / mmse - 1 / w)
    return np.array(history)


def _scalar_theory(m: int) -> Any:
    prior = priors.BernoulliGaussian(_RATE, _variances(m))
    model = sbl.Model(prior, matrices.Spectrum(_singular_values(m), m), noise_var=_NOISE_VAR)
    return sbl.predict(model, "vamp", iterations=_STEPS).history


def _profile_runs(m: int, rng: np.random.Generator) -> Array:
    A = algorithms.PreparedMatrix(right_invariant(rng, _singular_values(m), m, "real"))
    runs = [_errors(A, _variances(m), rng, "gvamp", form="large-system") for _ in range(_SIGNALS)]
    return np.mean(runs, axis=0)


@cache
def _cosine_rows(m: int, *, adjacent: bool) -> Array:
    rows = np.arange(m) if adjacent else np.random.default_rng(0).permutation(m)
    return np.sqrt(2) * dct(np.eye(m), norm="ortho", axis=0)[rows[: m // 2]]


@cache
def _prepared(m: int, *, adjacent: bool) -> algorithms.PreparedMatrix:
    return algorithms.PreparedMatrix(_cosine_rows(m, adjacent=adjacent))


def _tested_theory(m: int) -> Any:
    prior = priors.BernoulliGaussian(_RATE)
    model = sbl.Model(prior, _cosine_rows(m, adjacent=False), noise_var=_NOISE_VAR)
    return sbl.predict(model, "vamp", iterations=_STEPS).history


def _tested_runs(m: int, rng: np.random.Generator, *, adjacent: bool = False) -> Array:
    return _errors(_prepared(m, adjacent=adjacent), np.ones(m), rng, "vamp")


def _denoised(*, noise_var: float = 1.0) -> dict[str, Array]:
    mean, variance = priors.BernoulliGaussian(_RATE).denoise(_INPUTS[:, None], _INPUT_NOISE, "real")
    return {"mean": mean[:, 0] / noise_var, "variance": variance[:, 0] / noise_var}


def _log_partition_slopes() -> dict[str, Array]:
    x, step, tau = np.linspace(-12, 12, 4001), 1e-3, 1 / _INPUT_NOISE
    slab = _RATE * np.exp(-(x**2) / 2) * (x[1] - x[0]) / np.sqrt(2 * np.pi)
    below, at, above = (
        np.log(1 - _RATE + np.exp(tau * (np.outer(_INPUTS + k * step, x) - x**2 / 2)) @ slab)
        for k in (-1, 0, 1)
    )
    return {
        "mean": (above - below) / (2 * step * tau),
        "variance": (above - 2 * at + below) / (step * tau) ** 2,
    }


CLAIMS = [
    Claim(
        name="denoiser-derivatives",
        title="The posterior mean and variance are derivatives of ln Z",
        statement="Let x be seen as r in Gaussian noise of precision τ. Its posterior mean and "
        "variance are derivatives in r of the log-normaliser, so the mean has slope τ times the "
        "variance.",
        formulas=[
            r"Z(r) = \mathrm{E}\, e^{\tau x r - \tau x^2/2}, \quad "
            r"\mathrm{E}[x|r] = \frac{(\ln Z)'}{\tau}, \quad \mathrm{var}[x|r] = "
            r"\frac{(\ln Z)''}{\tau^2}"
        ],
        hypotheses="x is real, with any prior.",
        experiment="The prior is Bernoulli-Gaussian with rate 1/4, and τ = 4. Z is found by "
        "quadrature and differenced at four inputs.",
        basis="proved",
        theory=_denoised,
        simulation=_log_partition_slopes,
        control=Control("One factor τ is left out.", lambda: _denoised(noise_var=_INPUT_NOISE)),
        rtol=1e-4,
        axis="input",
    ),
    Claim(
        name="profile-state-evolution",
        title="State evolution of GVAMP in its large-system form",
        statement="Give each component a Gaussian stand-in of variance gᵢ, set from its expected "
        "error and not from the data. The linear step is then a matched LMMSE problem, whose Haar "
        "equivalent passes on one noise variance w. The fixed points are VAMP's, but are reached "
        "sooner.",
        formulas=[
            r"\mathrm{mse}_t = \langle \mathrm{mmse}_i(w_t) \rangle, \quad "
            r"\frac{1}{g_{i,t+1}} = \frac{1}{\mathrm{mmse}_i(w_t)} - \frac{1}{w_t}, \quad "
            r"g_{i,1} = \mathrm{E}|x_i|^2"
        ],
        hypotheses="The right singular vectors of A are Haar distributed. The components are "
        "independent, and their priors and the noise are known.",
        experiment="Real data with n = 3m/8 and eigenvalues over one decade. A quarter of the "
        f"components are active, half with variance 1 and half with 0.01, "
        f"and σ² = {_NOISE_VAR}. A trial "
        f"runs {_SIGNALS} signals of shuffled normal quantiles on one matrix. "
        "The size is m, and a bias of 6/m is allowed.",
        basis="heuristic",
        theory=_profile_theory,
        simulation=_profile_runs,
        control=Control("VAMP's recursion, with one variance for all, is used.", _scalar_theory),
        trials={128: 300, 400: 700},
        quick_trials={208: 48},
        finite_size=lambda m: 6 / m,
        axis="iteration",
    ),
    Claim(
        name="matrix-test",
        title="A given matrix that passes the test follows state evolution",
        statement="The library tests whether the off-trace part of VAMP's linear step on a given "
        "matrix looks Gaussian. If so, VAMP on that one matrix follows the state evolution of its "
        "spectrum.",
        hypotheses="The matrix passes the test, and the support is uniformly random.",
        experiment="One set of m/2 random rows of the cosine transform. A quarter of the "
        f"components are unit Gaussian, and σ² = {_NOISE_VAR}. "
        "A trial shuffles their quantiles. The size "
        "is m, and a bias of 12/m is allowed.",
        basis="heuristic",
        theory=_tested_theory,
        simulation=_tested_runs,
        control=Control(
            "VAMP is run on adjacent rows, which have the same spectrum but fail the test.",
            simulation=lambda m, rng: _tested_runs(m, rng, adjacent=True),
        ),
        trials={256: 1000, 1024: 1500},
        quick_trials={256: 150},
        finite_size=lambda m: 12 / m,
        axis="iteration",
    ),
]
