"""A quadratic form in independent entries concentrates on a trace."""

from functools import cache

import numpy as np

from sbltheory import equivalents

from ..claim import Claim, Control

_VECTORS = 50


@cache
def _form(m: int) -> np.ndarray:
    index = np.arange(m)
    weights = np.sqrt(np.linspace(0.5, 2, m))
    return weights[:, None] * 0.6 ** np.abs(index[:, None] - index) * weights


def _theory(m: int) -> dict[str, float]:
    mean, signs = equivalents.quadratic_form(_form(m), fourth_moment=1.0)
    _, gaussian = equivalents.quadratic_form(_form(m), field="complex")
    return {"mean": mean, "variance, ±1": signs, "variance, complex Gaussian": gaussian}


def _real_gaussian_variance(m: int) -> dict[str, float]:
    _, variance = equivalents.quadratic_form(_form(m))
    return {"variance, ±1": variance, "variance, complex Gaussian": variance}


def _simulation(m: int, rng: np.random.Generator) -> dict[str, float]:
    def forms(z: np.ndarray) -> np.ndarray:
        return np.sum(z.conj() * (_form(m) @ z), axis=0).real / m

    signs = forms(rng.choice([-1.0, 1.0], (m, _VECTORS)))
    gaussian = forms(np.sqrt(0.5) * rng.standard_normal((m, 2 * _VECTORS)).view(complex))
    return {
        "mean": np.mean([signs, gaussian]),
        "variance, ±1": signs.var(ddof=1),
        "variance, complex Gaussian": gaussian.var(ddof=1),
    }


CLAIMS = [
    Claim(
        name="trace-lemma",
        title="Trace lemma",
        statement="A quadratic form in a vector z of m independent entries has the normalised "
        "trace as its mean, and the variance below, at every m. So it concentrates at the rate "
        "1/√m. Here β is 1 for real and 2 for complex z, and μ₄ = E|zᵢ|⁴.",
        formulas=[
            r"\mathrm{E}\,\frac{z^H B z}{m} = \frac{\mathrm{tr}\,B}{m}, \qquad "
            r"\mathrm{Var}\,\frac{z^H B z}{m} = \frac{1}{m^2}\left(\frac{2}{\beta}\|B\|_F^2"
            r" + \left(\mu_4 - 1 - \frac{2}{\beta}\right)\sum_i B_{ii}^2\right)"
        ],
        hypotheses="The entries of z are i.i.d. with mean 0, variance 1 and a finite fourth "
        "moment, and circular if complex. B is Hermitian and independent of z, and real if z is. "
        "The rate needs B to have a bounded norm.",
        experiment="B has correlations 0.6^|i−j| and a diagonal that rises from 0.5 to 2. A trial "
        f"evaluates the form on {_VECTORS} vectors of ±1 and {_VECTORS} complex Gaussian vectors. "
        "The size is m.",
        basis="proved",
        theory=_theory,
        simulation=_simulation,
        control=Control(
            "The variance for real Gaussian entries is used for every law.", _real_gaussian_variance
        ),
        trials={16: 4000, 64: 4000, 256: 4000},
        quick_trials={8: 300, 32: 200, 128: 200},
        rates={"mean": 0.5},
    )
]
