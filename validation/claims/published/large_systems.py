"""Where the large-system variances hold: correlated matrices, GAMP, and rows of the DFT."""

import numpy as np

import sbltheory as sbl
from sbltheory import algorithms, equivalents, matrices, priors
from sbltheory.fields import Array

from ..claim import Claim, Control
from ..static import families
from ..static.draws import iid, picks, posterior_variances, profile

_NOISE_VAR, _DFT_NOISE_VAR = 0.1, 0.02


def _structured_theory(m: int, *, as_iid: bool = False) -> dict[str, float]:
    models = {name: families.models(m)[name] for name in ("correlated", "banded")}
    if as_iid:
        models = {name: one.replace(matrix=matrices.IID(m // 2, m)) for name, one in models.items()}
    return {name: equivalents.equivalent(model).mse for name, model in models.items()}


def _structured(m: int, rng: np.random.Generator) -> dict[str, float]:
    draws = {name: families.models(m)[name].sample(rng).A for name in ("correlated", "banded")}
    return {
        name: posterior_variances(A, profile(m), families.NOISE_VAR).mean()
        for name, A in draws.items()
    }


def _iid_limit(m: int) -> dict[str, Array]:
    limit = equivalents.iid(profile(m), m // 2, _NOISE_VAR).per_component[picks(m)]
    return {"amp": limit, "gamp": limit}


def _reported(m: int, rng: np.random.Generator, instead: str | None = None) -> dict[str, Array]:
    A, prior = iid(rng, m // 2, m, "real"), priors.Gaussian(profile(m))
    y = A @ prior.sample(rng, (m, 1), "real") + np.sqrt(_NOISE_VAR) * rng.standard_normal(
        (m // 2, 1)
    )
    fits = {
        name: algorithms.solve(
            A, y[:, 0], instead or name, prior=prior, noise_var=_NOISE_VAR, tol=1e-3
        )
        for name in ("amp", "gamp")
    }
    return {name: fit.variance[picks(m)] for name, fit in fits.items()}


def _steep(m: int) -> Array:
    return np.geomspace(1, 0.0067, m)


def _dft_theory(m: int, *, as_haar: bool = False) -> dict[str, float]:
    prior, n = priors.Gaussian(_steep(m)), m // 2
    haar = sbl.Model(prior, matrices.RowOrthogonal(n, m), noise_var=_DFT_NOISE_VAR, field="complex")
    limit, dft = equivalents.equivalent(haar).mse, haar.replace(matrix=matrices.PartialDFT(n, m))
    return {
        "shuffled": limit,
        "in order": limit if as_haar else sbl.predict(dft, samples=m // 2).mse,
    }


def _dft(m: int, rng: np.random.Generator) -> dict[str, float]:
    A = np.fft.fft(np.eye(m)[rng.permutation(m)[: m // 2]]) / np.sqrt(m // 2)
    orders = {"shuffled": rng.permutation(_steep(m)), "in order": _steep(m)}
    return {name: posterior_variances(A, p, _DFT_NOISE_VAR).mean() for name, p in orders.items()}


CLAIMS = [
    Claim(
        name="structured-equivalents",
        title="Equivalents for Kronecker correlation and a variance profile",
        statement="With row and column correlations R and Θ, the equivalent T takes two scalars. "
        "With independent entries of variances Wₖᵢ it is diagonal, with one scalar per row. The "
        "mse of one matrix converges at the rate 1/m.",
        formulas=[
            r"T = (P^{-1} + e\Theta)^{-1}, \quad \tau = \frac{\mathrm{tr}\,\Theta T}{n}, \quad "
            r"e = \frac{\mathrm{tr}\, R(\sigma^2 I + \tau R)^{-1}}{n}",
            r"\frac{1}{T_{ii}} = \frac{1}{p_i} + \sum_k \frac{W_{ki}}{\sigma^2 + t_k}, \quad "
            r"t_k = \sum_i W_{ki} T_{ii}",
        ],
        hypotheses="R, Θ, nW and the prior variances are bounded; n/m and σ² > 0 are fixed.",
        experiment=f"A is {families.FAMILIES['correlated']}, or {families.FAMILIES['banded']}. "
        f"{families.SETTING} A trial is a dense solve. The size is m; a bias of 2/m is allowed.",
        basis="proved",
        theory=_structured_theory,
        simulation=_structured,
        control=Control("A is taken to be i.i.d.", lambda m: _structured_theory(m, as_iid=True)),
        trials={40: 1500, 80: 1000, 160: 800},
        quick_trials={16: 150, 64: 120},
        finite_size=lambda m: 2 / m,
        rates={"correlated": 1, "banded": 1},
    ),
    Claim(
        name="amp-variances",
        title="AMP and GAMP report the LMMSE variances of a large i.i.d. matrix",
        statement="Under a Gaussian prior, the variances that AMP and GAMP report tend to those of "
        "LMMSE, component by component.",
        formulas=[
            r"v_i = \frac{1}{1/p_i + 1/(\sigma^2 + \tau)}, \quad \tau = \frac{1}{n}\sum_i v_i"
        ],
        hypotheses="A has i.i.d. entries of variance 1/n. The ratio n/m and σ² > 0 are fixed, and "
        "the prior variances are bounded.",
        experiment=f"Real data. {families.SETTING} A trial runs both methods and reads 8 "
        "components. The size is m, and a bias of 3/m is allowed.",
        basis="proved",
        theory=_iid_limit,
        simulation=_reported,
        control=Control(
            "Mean field is run instead.", simulation=lambda m, rng: _reported(m, rng, "save")
        ),
        trials={50: 300, 100: 300, 200: 300},
        quick_trials={24: 30, 120: 30},
        finite_size=lambda m: 3 / m,
        rates={"gamp": 0.5},
        axis="component read",
    ),
    Claim(
        name="partial-dft",
        title="Random rows of the DFT are like Haar rows only for a shuffled profile",
        statement="Random rows of the DFT have the LMMSE error of Haar rows if the "
        "variances lie on "
        "the columns in random order. A smooth profile is nearly banded in the DFT basis, and its "
        "error stays above that limit at every size. The library then averages over row sets.",
        hypotheses="The rows are drawn uniformly without replacement, and n/m is fixed.",
        experiment=f"n = m/2, σ² = {_DFT_NOISE_VAR}, and the variances fall geometrically "
        "from 1 to "
        "0.0067. A trial is a dense solve. The size is m. A bias of 1/m is allowed, and 1% for the "
        "sampling error of the library's own average.",
        basis="heuristic",
        theory=_dft_theory,
        simulation=_dft,
        control=Control(
            "The Haar limit is used for the smooth profile too.",
            lambda m: _dft_theory(m, as_haar=True),
        ),
        trials={100: 1500, 200: 800, 400: 250},
        quick_trials={140: 160},
        finite_size=lambda m: {"shuffled": 1 / m, "in order": 1 / m + 0.01},
    ),
]
