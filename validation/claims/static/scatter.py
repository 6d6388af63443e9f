"""How far the LMMSE error of one matrix strays from the equivalent, in three families."""

import numpy as np

from sbltheory import equivalents

from ..claim import Claim, Control
from .draws import posterior_variances, profile
from .families import FAMILIES, NOISE_VAR, SETTING, models

_MATRICES = 10
# At the largest size; what about 30 s allow.
_TRIALS = {"correlated": 5000, "banded": 6500, "Haar": 2700}


def _claim(family: str) -> Claim:
    def theory(m: int) -> dict[str, float]:
        limit = equivalents.equivalent(models(m)[family])
        return {"scatter of the mse": limit.scatter, "scatter of Σ₁₁": limit.component_scatter[0]}

    def independent_components(m: int) -> dict[str, float]:
        each = equivalents.equivalent(models(m)[family]).component_scatter
        return {"scatter of the mse": float(np.linalg.norm(each)) / m}

    def simulation(m: int, rng: np.random.Generator) -> dict[str, float]:
        drawn = (models(m)[family].sample_matrix(rng) for _ in range(_MATRICES))
        variances = np.array([posterior_variances(A, profile(m), NOISE_VAR) for A in drawn])
        # With ddof 1.5, the standard deviation of ten normal values is unbiased to 0.1%.
        return {
            "scatter of the mse": variances.mean(axis=1).std(ddof=1.5),
            "scatter of Σ₁₁": variances[:, 0].std(ddof=1.5),
        }

    return Claim(
        name=f"scatter-{family.lower()}",
        title=f"Scatter between {family} matrices",
        statement="From one matrix of a family to the next, the mse has a standard deviation of "
        "order 1/m, and one variance Σᵢᵢ has one of order 1/√m. The library's scatter and "
        "component_scatter are their leading terms. They follow from the covariance of two "
        "log-determinants, where aI and bI are added to the posterior precision J; Γ is the slope "
        "of the fixed-point map, and β is 1 for real and 2 for complex matrices.",
        formulas=[
            r"\mathrm{Var}\,(\mathrm{tr}\,\Sigma) \approx -\frac{2}{\beta}\,"
            r"\frac{\partial^2}{\partial a\,\partial b}\ln\det(I - \Gamma_{ab})"
            r"\quad\mathrm{at}\ a = b = 0"
        ],
        hypotheses="Those of the family's equivalent, with Gaussian entries or Haar vectors.",
        experiment=f"A is {FAMILIES[family]}. {SETTING} A trial takes standard deviations over "
        f"{_MATRICES} matrices. The size is m, and a bias of 2/m is allowed.",
        basis="heuristic",
        theory=theory,
        simulation=simulation,
        control=Control(
            "The components' variances are taken to scatter independently.", independent_components
        ),
        trials={30: 500, 60: 500, 120: _TRIALS[family]},
        quick_trials={48: 300},
        finite_size=lambda m: 2 / m,
    )


CLAIMS = [_claim(family) for family in FAMILIES]
