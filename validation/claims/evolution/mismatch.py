"""The error of estimators that believe the wrong model."""

from dataclasses import replace

import numpy as np

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.fields import abs2, adjoint

from ..claim import Claim, Control
from ..static.draws import profile
from .cases import Case, comparison, predictions


def _profiles(m: int) -> dict[str, Case]:
    n = 3 * m // 4
    families = {
        "i.i.d.": matrices.IID(n, m),
        "Haar": matrices.Spectrum(np.geomspace(2, 0.2, n), m),
        "variance profile": matrices.VarianceProfile(
            (0.2 + np.add.outer(np.arange(n) / n, np.arange(m) / m) % 1) / n
        ),
    }
    models = {
        name: sbl.Model(priors.Gaussian(profile(m)), A, noise_var=0.1)
        for name, A in families.items()
    }
    flat = priors.Gaussian(0.3)
    return {
        name: Case(model, "lmmse", assumed=model.replace(prior=flat, noise_var=0.01))
        for name, model in models.items()
    }


def _dense_error(case: Case, rng: np.random.Generator) -> float:
    """The estimator's error on one matrix, averaged exactly over x and the noise."""
    assert case.assumed is not None
    A, true, believed = case.model.sample(rng).A, case.model, case.assumed
    weighted = A * believed.prior.variances
    gain = adjoint(
        np.linalg.solve(weighted @ adjoint(A) + believed.noise_var * np.eye(len(A)), weighted)
    )
    missed = abs2(np.eye(true.m) - gain @ A) @ true.prior.variances
    return float(np.mean(missed + true.noise_var * abs2(gain).sum(axis=1)))


def _families(m: int) -> dict[str, Case]:
    iid = sbl.Model(priors.Sparse(m // 4), matrices.IID(m // 2, m), snr_db=5)
    haar = iid.replace(matrix=matrices.RowOrthogonal(m // 2, m), field="complex")
    denser = priors.BernoulliGaussian(0.6, 2.0)
    return {
        "AMP, Laplace prior": Case(iid, "amp", 5, iid.replace(prior=priors.Laplace(0.1))),
        "VAMP, wrong rate and noise": Case(
            haar, "vamp", 5, haar.replace(prior=denser, noise_var=haar.noise_var / 2)
        ),
    }


def _lassos(m: int) -> dict[str, Case]:
    iid = sbl.Model(priors.Sparse(m // 5), matrices.IID(m // 2, m), snr_db=10)
    haar = iid.replace(matrix=matrices.RowOrthogonal(m // 2, m), field="complex")
    return {
        "real, i.i.d.": Case(iid, "lasso", penalty=0.4),
        "complex, Haar": Case(haar, "lasso", penalty=0.4),
    }


def _reported(case: Case) -> float:
    options = {"assumed": case.assumed, "iterations": case.iterations}
    return sbl.predict(case.model, case.method, **options).reported_mse  # type: ignore[arg-type]


_BELIEVED = "The error is taken to be the one that the estimator reports."

CLAIMS = [
    Claim(
        name="mismatched-lmmse",
        title="LMMSE with the wrong profile and noise level",
        statement="An estimator built on the variances qᵢ and the noise level σₐ² still sees each "
        "component in Gaussian noise. It believes that noise to be w, but it is ω.",
        formulas=[
            r"b_i = \frac{q_i}{q_i + w}, \qquad \mathrm{mse}_i = (1 - b_i)^2 p_i + "
            r"b_i^2\,\omega, \qquad "
            r"\omega = \sigma^2 + \frac{1}{n}\sum_i \mathrm{mse}_i \quad \mathrm{(i.i.d.)}"
        ],
        hypotheses="The components of x are uncorrelated with second moments pᵢ. A has independent "
        "rows or Haar right vectors, and n/m is fixed as m grows.",
        experiment="The true variances fall from 1 to 0.02 and σ² = 0.1; the estimator assumes 0.3 "
        "and 0.01. A trial finds the exact error for one matrix with n = 3m/4. The size is m, and "
        "a bias of 3/m is allowed.",
        basis="proved",
        theory=lambda m: {name: case.predicted() for name, case in _profiles(m).items()},
        simulation=lambda m, rng: {name: _dense_error(c, rng) for name, c in _profiles(m).items()},
        control=Control(
            _BELIEVED, lambda m: {name: _reported(c) for name, c in _profiles(m).items()}
        ),
        trials={40: 400, 80: 300, 160: 300},
        quick_trials={24: 50, 96: 40},
        finite_size=lambda m: 3 / m,
        rates={"i.i.d.": 1, "Haar": 1, "variance profile": 1},
    ),
    Claim(
        name="mismatched-state-evolution",
        title="State evolution with the wrong prior family",
        statement="With a wrong prior or noise level, the recursion carries two numbers: the noise "
        "w that the denoiser η assumes, and the noise ω that it gets. For AMP:",
        formulas=[
            r"\omega \leftarrow \sigma^2 + \frac{m}{n}\,\mathrm{E}|\eta(x + "
            r"\sqrt{\omega}\,z;\,w) - x|^2, "
            r"\qquad w \leftarrow \sigma_a^2 + \frac{m}{n}\,w\,\mathrm{E}\,\eta'"
        ],
        hypotheses="A is i.i.d. Gaussian (AMP) or has Haar right vectors (VAMP). The denoiser is "
        "Lipschitz and acts on each component alone.",
        experiment="Five iterations at n = m/2 and 5 dB SNR, with a quarter of the components "
        "active. The size is m, and a bias of 3/m is allowed.",
        basis="proved",
        **comparison(_families),
        control=Control(
            _BELIEVED, lambda m: {"mse": [_reported(c) for c in _families(m).values()]}
        ),
        trials={320: 600},
        quick_trials={160: 100},
        finite_size=lambda m: 3 / m,
    ),
    Claim(
        name="lasso-risk",
        title="The error of the LASSO",
        statement="The minimiser of ½‖y − Ax‖² + λ‖x‖₁ has the error of the fixed point of state "
        "evolution with soft thresholding at λw.",
        formulas=[r"\eta(r;\,w) = r\,\max(1 - \lambda w/|r|,\ 0)"],
        hypotheses="A is i.i.d. Gaussian or has Haar right vectors, and n/m is fixed as m grows.",
        experiment="A convex solver with λ = 0.4, at n = m/2 and 10 dB SNR, with a fifth of the "
        "components active. The size is m, and a bias of 3/m is allowed.",
        basis="proved",
        **comparison(_lassos),
        control=Control(
            "The threshold is taken as twice λw.",
            predictions(_lassos, lambda case: replace(case, penalty=0.8)),
        ),
        trials={400: 1100},
        quick_trials={120: 90},
        finite_size=lambda m: 3 / m,
    ),
]
