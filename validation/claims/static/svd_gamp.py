"""The variances that the SVD forms of GAMP report in a large system."""

import numpy as np

from sbltheory import algorithms, equivalents, priors
from sbltheory.fields import Array

from ..claim import Claim, Control
from .draws import picks, posterior_variances, profile, right_invariant

_NOISE_VAR = 0.1


def _spectrum(m: int) -> Array:
    return np.geomspace(3, 0.3, m)


def _rotated_limits(m: int) -> dict[str, Array]:
    rows = np.outer(_spectrum(m) ** 2, np.full(m, 1 / m))
    reported = equivalents.variance_profile(profile(m), rows, _NOISE_VAR).per_component[picks(m)]
    return {"svd-gamp": reported, "utamp": reported, "LMMSE": _true_limit(m)}


def _true_limit(m: int) -> Array:
    return equivalents.right_invariant(profile(m), _spectrum(m), _NOISE_VAR).per_component[picks(m)]


def _rotated_variances(m: int, rng: np.random.Generator) -> dict[str, Array]:
    A = right_invariant(rng, _spectrum(m), m, "real")
    prepared, y, prior = algorithms.PreparedMatrix(A), np.zeros(m), priors.Gaussian(profile(m))
    variances = {
        method: algorithms.solve(
            prepared, y, method, tol=1e-4, prior=prior, noise_var=_NOISE_VAR
        ).variance
        for method in ("svd-gamp", "utamp")
    }
    variances["LMMSE"] = posterior_variances(A, profile(m), _NOISE_VAR)
    return {name: values[picks(m)] for name, values in variances.items()}


CLAIMS = [
    Claim(
        name="svd-gamp-variances",
        title="The SVD forms of GAMP overstate the LMMSE variances",
        statement="Run on the rotated matrix diag(s)Vᴴ, GAMP and its one-variance form UTAMP treat "
        "the orthogonal rows as independent. Their variances tend to a limit that lacks the term "
        "−τe of the LMMSE limit, so they stay too large at every size.",
        formulas=[
            r"v_i = \frac{1}{1/p_i + e}, \quad \tau = \langle v_i \rangle, \quad "
            r"e_{\mathrm{SVD}} = \left\langle \frac{\lambda}{\tau\lambda + 1} \right\rangle, \quad "
            r"e_{\mathrm{LMMSE}} = \left\langle \frac{\lambda}{\tau\lambda + 1 - \tau e} "
            r"\right\rangle"
        ],
        hypotheses="V is Haar distributed, the prior is Gaussian, and the eigenvalues λ of AᴴA/σ² "
        "are bounded.",
        experiment="A is real and m by m, with singular values from 3 to 0.3; the pᵢ fall from 1 "
        "to 0.02, and σ² = 0.1. A trial runs both estimators and a dense solve, and reads 8 evenly "
        "spread components. The size is m, and a bias of 2/m is allowed.",
        basis="proved",
        theory=_rotated_limits,
        simulation=_rotated_variances,
        control=Control(
            "SVD-GAMP is taken to report the LMMSE variances.",
            lambda m: {"svd-gamp": _true_limit(m)},
        ),
        trials={50: 600, 200: 400},
        quick_trials={50: 60},
        finite_size=lambda m: 2 / m,
        axis="component read",
    ),
]
