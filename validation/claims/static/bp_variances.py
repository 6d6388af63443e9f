"""When the variances of belief propagation are those of the LMMSE estimator."""

import numpy as np
from scipy.linalg import toeplitz

import sbltheory as sbl
from sbltheory import equivalents, matrices, priors
from sbltheory.fields import Array

from ..claim import Claim, Control
from .draws import iid, picks, posterior_variances, profile

_NOISE_VAR = 0.1
# No two rows share two columns, and the rows form no ring: the graph is a tree.
_TREE = np.array(
    [
        [1.0, -2.0, 0.5, 0.0, 0.0, 0.0, 0.0],
        [0.0, 0.0, 1.5, 1.0, -1.0, 0.0, 0.0],
        [0.0, 0.0, 0.7, 0.0, 0.0, 2.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, 3.0, 0.0, -1.0],
    ]
)


def _model(matrix: Array | matrices.IID) -> sbl.Model:
    m = matrix.m if isinstance(matrix, matrices.IID) else matrix.shape[1]
    return sbl.Model(priors.Gaussian(profile(m)), matrix, noise_var=_NOISE_VAR)


def _limit(m: int) -> dict[str, Array]:
    limit = equivalents.bp_variances(_model(matrices.IID(m // 2, m)))[picks(m)]
    return {"BP": limit, "LMMSE": limit, "BP / LMMSE": np.ones_like(limit)}


def _both(A: Array) -> dict[str, Array]:
    m = A.shape[1]
    bp = equivalents.bp_variances(_model(A))[picks(m)]
    lmmse = posterior_variances(A, profile(m), _NOISE_VAR)[picks(m)]
    return {"BP": bp, "LMMSE": lmmse, "BP / LMMSE": bp / lmmse}


def _correlated(m: int, rng: np.random.Generator) -> dict[str, Array]:
    root = np.linalg.cholesky(toeplitz(0.8 ** np.arange(m))).T
    return {"BP / LMMSE": _both(iid(rng, m // 2, m, "real") @ root)["BP / LMMSE"]}


CLAIMS = [
    Claim(
        name="bp-variances",
        title="BP variances equal LMMSE variances for large i.i.d. matrices",
        statement="Run Gaussian belief propagation on the graph that joins each measurement to "
        "each component. For a large n by m matrix with i.i.d. entries, its variances and the "
        "LMMSE variances Σᵢᵢ tend to the same values vᵢ, and so to each other, at the rate 1/√m.",
        formulas=[
            r"v_i^{\mathrm{BP}} \approx \Sigma_{ii} \approx v_i = "
            r"\left(\frac{1}{p_i} + \frac{1}{\sigma^2 + \tau}\right)^{-1}, \qquad "
            r"\tau = \frac{1}{n}\sum_i v_i"
        ],
        hypotheses="The entries of A are independent, with mean 0, variance 1/n and a bounded "
        "eighth moment. The ratio n/m and the noise variance σ² > 0 are fixed, and the prior "
        "variances pᵢ are bounded.",
        experiment="A is real Gaussian with n = m/2, the pᵢ fall from 1 to 0.02, and σ² = 0.1. A "
        "trial runs BP's variance recursion to convergence, finds Σ by a dense solve, and reads 8 "
        "evenly spread components. The size is m, and a bias of 4/m is allowed.",
        basis="proved",
        theory=_limit,
        simulation=lambda m, rng: _both(iid(rng, m // 2, m, "real")),
        control=Control(
            "The equality is claimed for columns with correlations 0.8^|i−j|, which BP cannot see.",
            simulation=_correlated,
        ),
        trials={50: 800, 100: 600, 200: 600},
        quick_trials={16: 100, 64: 60},
        finite_size=lambda m: 4 / m,
        rates={"BP": 0.5, "LMMSE": 0.5, "BP / LMMSE": 0.5},
        axis="component read",
    ),
    Claim(
        name="bp-variances-tree",
        title="BP variances are exact on a tree",
        statement="If the non-zero entries of A join measurements and components without a loop, "
        "the variances of Gaussian belief propagation are the LMMSE variances, at any size.",
        formulas=[
            r"v_i^{\mathrm{BP}} = \left[\left(P^{-1} + A^H A/\sigma^2\right)^{-1}\right]_{ii}"
        ],
        hypotheses="The prior covariance P is diagonal and the noise is white.",
        experiment="BP's variance recursion and a dense solve, on one 4 by 7 matrix.",
        basis="proved",
        theory=lambda: {"variances": posterior_variances(_TREE, profile(7), _NOISE_VAR)},
        simulation=lambda: {"variances": equivalents.bp_variances(_model(_TREE))},
        control=Control(
            "Mean field takes the place of BP.",
            simulation=lambda: {"variances": equivalents.mean_field_variances(_model(_TREE))},
        ),
        axis="component",
    ),
]
