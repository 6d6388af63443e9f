"""State evolution for non-linear outputs."""

from dataclasses import replace

import numpy as np

import sbltheory as sbl
from sbltheory import matrices, outputs, priors
from sbltheory.fields import Field

from ..claim import Claim, Control
from .cases import Case, comparison, predictions

_OUTPUTS: dict[str, tuple[outputs.Output, Field]] = {
    "sign": (outputs.Sign(), "real"),
    "probit, complex": (outputs.Probit(0.1), "complex"),
    "2 bits, complex": (outputs.Quantiser(2), "complex"),
    "outliers": (outputs.Outliers(0.1, 4.0), "real"),
}
_KNOWN = "The estimator knows the prior, the noise variance σ² and the output."
_SCORE = (
    r"s = \frac{\partial}{\partial u} \ln p(y \mid u), \quad z \sim \mathcal{N}(u, \tau), \quad "
    r"u \sim \mathcal{N}(0, \mathrm{E}|z|^2 - \tau)"
)


def _cases(matrix: matrices.Matrix, method: str) -> dict[str, Case]:
    model = sbl.Model(priors.BernoulliGaussian(0.7), matrix, snr_db=10)
    return {
        name: Case(model.replace(output=output, field=field), method, 4)
        for name, (output, field) in _OUTPUTS.items()
    }


def _iid(m: int) -> dict[str, Case]:
    return _cases(matrices.IID(3 * m // 2, m), "gamp")


def _rotated(m: int) -> dict[str, Case]:
    return _cases(matrices.Spectrum(np.geomspace(2, 0.2, m), m, n=3 * m // 2), "vamp")


def _magnitudes(m: int) -> dict[str, Case]:
    model = sbl.Model(
        priors.Gaussian(1), matrices.IID(4 * m, m), snr_db=15, output=outputs.Magnitude()
    )
    tall = matrices.Spectrum(np.geomspace(2, 0.5, m), m, n=5 * m)
    return {
        "real, GAMP": Case(model, "gamp"),
        "complex, VAMP": Case(model.replace(matrix=tall, field="complex"), "vamp"),
    }


def _linear(case: Case) -> Case:
    return replace(case, model=case.model.replace(output=None), method="vamp")


CLAIMS = [
    Claim(
        name="gamp-state-evolution",
        title="State evolution of GAMP for sign, probit, quantised and impulsive outputs",
        statement="For y = g(z + v) with z = Ax, the output enters only through the mean squared "
        "score s of one measurement, given a Gaussian belief about z with variance τ.",
        formulas=[
            _SCORE,
            r"\tau_t = \frac{m}{n}\,\mathrm{mmse}(w_t), \qquad \frac{1}{w_{t+1}} = \mathrm{E}|s|^2",
        ],
        hypotheses=f"A has i.i.d. Gaussian entries of variance 1/n. {_KNOWN}",
        experiment="Four iterations at n = 3m/2 and 10 dB SNR, with 70% of the components active. "
        "The size is m, and a bias of 4/m is allowed.",
        basis="proved",
        **comparison(_iid),
        control=Control("The output is taken to be linear.", predictions(_iid, _linear)),
        trials={256: 800},
        quick_trials={100: 60},
        finite_size=lambda m: 4 / m,
    ),
    Claim(
        name="output-vamp-state-evolution",
        title="State evolution of VAMP for non-linear outputs",
        statement="The output acts on the linear step like Gaussian noise of variance ν. That step "
        "returns the noise w on x and the next τ; the lⱼ are the eigenvalues of AAᴴ, and g is the "
        "denoiser's extrinsic variance.",
        formulas=[
            _SCORE,
            r"\nu = \frac{1}{\mathrm{E}|s|^2} - \tau, \qquad \tau \leftarrow "
            r"\sum_j \frac{g\,l_j}{g\,l_j + \nu} \,/\, \sum_j \frac{1}{g\,l_j + \nu}",
        ],
        hypotheses=f"Both sets of singular vectors of A are Haar distributed. {_KNOWN}",
        experiment="Four iterations at n = 3m/2 and 10 dB SNR, with singular values over a decade. "
        "The size is m, and a bias of 3/m is allowed.",
        basis="proved",
        **comparison(_rotated),
        control=Control(
            "The spectrum is taken to be that of an i.i.d. matrix.",
            predictions(
                _rotated,
                lambda c: replace(
                    c, model=c.model.replace(matrix=matrices.IID(c.model.n, c.model.m))
                ),
            ),
        ),
        trials={128: 900},
        quick_trials={64: 70},
        finite_size=lambda m: 3 / m,
    ),
    Claim(
        name="phase-retrieval",
        title="Phase retrieval reaches its fixed point from a random start",
        statement="For y = |Ax + v|, knowing nothing is a fixed point, but with enough "
        "measurements "
        "an unstable one. Message passing leaves it from a small random start and ends at the next "
        "fixed point of state evolution, up to a global phase.",
        formulas=[_SCORE],
        hypotheses=f"A is i.i.d. Gaussian, or has Haar singular vectors on both sides. {_KNOWN}",
        experiment="A Gaussian prior at 15 dB SNR, with n = 4m (real) and 5m (complex), run to "
        "convergence. The size is m, and a bias of 3/m is allowed.",
        basis="heuristic",
        **comparison(_magnitudes),
        control=Control("The phases are taken to be known.", predictions(_magnitudes, _linear)),
        trials={160: 450},
        quick_trials={80: 40},
        finite_size=lambda m: 3 / m,
    ),
]
