"""The LMMSE error for a large matrix with a given spectrum and Haar right singular vectors."""

import numpy as np

import sbltheory as sbl
from sbltheory import equivalents, matrices, priors
from sbltheory.fields import Array

from ..claim import Claim, Control
from .draws import picks, posterior_variances, profile, right_invariant

_NOISE_VAR = 0.1


def _singular_values(m: int) -> Array:
    squares = np.geomspace(1, 1e-3, m // 2)
    return np.sqrt(m * squares / squares.sum())


def _equivalent(m: int, *, as_iid: bool = False) -> dict[str, float | Array]:
    family = matrices.IID(m // 2, m) if as_iid else matrices.Spectrum(_singular_values(m), m)
    limit = equivalents.equivalent(
        sbl.Model(priors.Gaussian(profile(m)), family, noise_var=_NOISE_VAR)
    )
    return {"mse": limit.mse, "variances": limit.per_component[picks(m)]}


def _simulation(m: int, rng: np.random.Generator) -> dict[str, float | Array]:
    A = right_invariant(rng, _singular_values(m), m, "real")
    variances = posterior_variances(A, profile(m), _NOISE_VAR)
    return {"mse": variances.mean(), "variances": variances[picks(m)]}


CLAIMS = [
    Claim(
        name="haar-equivalent",
        title="Deterministic equivalent for Haar singular vectors",
        statement="Let the components of x have variances pᵢ, and let λⱼ be all m eigenvalues of "
        "AᴴA/σ², zeros included. As the matrix grows, each component gains the same precision e, "
        "which solves the equations below; ⟨·⟩ is a mean over m entries. The mse of one matrix "
        "converges at the rate 1/m, and each LMMSE variance Σᵢᵢ at the rate 1/√m.",
        formulas=[
            r"\Sigma_{ii} \approx \frac{1}{1/p_i + e}, \qquad \mathrm{mse} = "
            r"\left\langle \frac{1}{1/p + e} \right\rangle = "
            r"\left\langle \frac{1}{\lambda + g} \right\rangle = \frac{1}{e + g}"
        ],
        hypotheses="The right singular vectors of A are Haar distributed and independent of its "
        "singular values. The ratio n/m and σ² > 0 are fixed; the pᵢ and λⱼ are bounded. Rows of a "
        "Fourier matrix do not qualify.",
        experiment="A is real with n = m/2, and its non-zero λⱼ span three decades. The prior "
        "variances fall from 1 to 0.02, and σ² = 0.1. A trial finds Σ by a dense solve and reads 8 "
        "evenly spread components. The size is m, and a bias of 2/m is allowed.",
        basis="proved",
        theory=_equivalent,
        simulation=_simulation,
        control=Control(
            "The formula for an i.i.d. matrix of the same power is used.",
            lambda m: _equivalent(m, as_iid=True),
        ),
        trials={50: 4000, 100: 3000, 200: 2000},
        quick_trials={20: 400, 80: 200},
        finite_size=lambda m: 2 / m,
        rates={"mse": 1, "variances": 0.5},
        axis="component read",
    )
]
