"""The LMMSE error for a large matrix whose rows are independent, each with its own covariance."""

from functools import cache

import numpy as np

import sbltheory as sbl
from sbltheory import equivalents, matrices, priors
from sbltheory.fields import Array, normal

from ..claim import Claim, Control
from .draws import picks, posterior_variances, profile

_NOISE_VAR = 0.1


@cache
def _rows(m: int) -> tuple[Array, Array]:
    """Row k is a stationary sequence times ``shapes[k]``: a window, and a phase that turns."""
    n = m // 2
    index, place = np.arange(m), np.linspace(0, 1, n)[:, None]
    window = 0.3 + 1.5 * np.exp(-(((index / m - place) / 0.25) ** 2))
    shapes = window * np.exp(1j * place * index) / np.sqrt(n)
    return shapes, np.linalg.cholesky(0.7 ** np.abs(index[:, None] - index)).T


def _covariances(m: int) -> Array:
    shapes, root = _rows(m)
    return shapes.conj()[:, :, None] * (root.T @ root) * shapes[:, None, :]


def _equivalent(covariances: Array) -> dict[str, float | Array]:
    m = covariances.shape[-1]
    family = matrices.RowCovariances(covariances)
    limit = equivalents.equivalent(
        sbl.Model(priors.Gaussian(profile(m)), family, noise_var=_NOISE_VAR)
    )
    return {"mse": limit.mse, "variances": limit.per_component[picks(m)]}


def _pooled_rows(m: int) -> dict[str, float | Array]:
    covariances = _covariances(m)
    return _equivalent(np.broadcast_to(covariances.mean(axis=0), covariances.shape))


def _simulation(m: int, rng: np.random.Generator) -> dict[str, float | Array]:
    shapes, root = _rows(m)
    A = shapes * (normal(rng, shapes.shape, "complex") @ root)
    variances = posterior_variances(A, profile(m), _NOISE_VAR)
    return {"mse": variances.mean(), "variances": variances[picks(m)]}


CLAIMS = [
    Claim(
        name="general-equivalent",
        title="Deterministic equivalent for independent rows",
        statement="Let x have covariance P, let the noise have variance σ², and let row k of the "
        "n by m matrix A have covariance Cₖ. As the matrix grows, the LMMSE error covariance Σ is "
        "described by the fixed matrix T below: the mse of one matrix tends to tr T/m at the rate "
        "1/m, and each variance Σᵢᵢ to Tᵢᵢ at the rate 1/√m.",
        formulas=[
            r"\Sigma = \left(P^{-1} + A^H A/\sigma^2\right)^{-1} \approx\ "
            r"T = \left(P^{-1} + \sum_k \frac{C_k}{\sigma^2 + \mathrm{tr}(C_k T)}\right)^{-1}"
        ],
        hypotheses="The rows are independent. Each is a vector of i.i.d. standardised entries with "
        "a bounded eighth moment, times a square root of Cₖ. The ratio n/m and σ² > 0 are fixed, "
        "and P and nCₖ have bounded norms.",
        experiment="Complex Gaussian rows have correlations 0.7^|i−j|, and a window and a phase "
        "ramp that change from row to row. The prior variances fall from 1 to 0.02, σ² = 0.1 and "
        "n = m/2. A trial finds Σ by a dense solve and reads 8 evenly spread components. The size "
        "is m, and a bias of 1/m is allowed.",
        basis="proved",
        theory=lambda m: _equivalent(_covariances(m)),
        simulation=_simulation,
        control=Control("Every row is given the mean of the covariances.", _pooled_rows),
        trials={32: 4000, 64: 4000, 128: 4000},
        quick_trials={16: 400, 64: 200},
        finite_size=lambda m: 1 / m,
        rates={"mse": 1, "variances": 0.5},
        axis="component read",
    )
]
