"""State evolution for priors other than the Bernoulli-Gaussian, and for shared supports."""

from dataclasses import replace

import sbltheory as sbl
from sbltheory import matrices, priors

from ..claim import Claim, Control
from .cases import Case, comparison, predictions

_LAWS = {
    "binary": priors.Binary(),
    "16-QAM": priors.QAM(16),
    "mixture": priors.GaussianMixture([0.7, 0.3], [0.02, 0.3], means=[0, 1.5]),
    "Laplace": priors.Laplace(),
    "Student-t": priors.StudentT(5),
    "non-negative": priors.NonNegative(0.5),
}
_RECURSION = r"w_{t+1} = \sigma^2 + \frac{m}{n}\,\mathrm{mmse}(w_t)"
_IID = "A has i.i.d. Gaussian entries of variance 1/n, and n/m is fixed as m grows."


def _laws(m: int) -> dict[str, Case]:
    matrix = matrices.IID(3 * m // 4, m)
    return {name: Case(sbl.Model(law, matrix, snr_db=7), "amp", 4) for name, law in _LAWS.items()}


def _shared(m: int) -> dict[str, Case]:
    model = sbl.Model(priors.Sparse(m // 4), matrices.IID(m // 2, m), snr_db=6)
    return {
        "real, 4 snapshots": Case(model.replace(snapshots=4), "amp"),
        "complex, 2 snapshots": Case(model.replace(snapshots=2, field="complex"), "amp"),
    }


CLAIMS = [
    Claim(
        name="prior-state-evolution",
        title="State evolution for discrete, heavy-tailed and one-sided priors",
        statement="The prior enters AMP's state evolution only through the least error mmse(w) of "
        "one component in Gaussian noise of variance w.",
        formulas=[_RECURSION],
        hypotheses=f"{_IID} The components are independent with finite variance, and AMP knows "
        "their law and the noise variance σ².",
        experiment="Four iterations of AMP at n = 3m/4 and 7 dB SNR; 16-QAM is complex. The size "
        "is m, and a bias of 3/m is allowed.",
        basis="proved",
        **comparison(_laws),
        control=Control(
            "Only the variance of the prior matters, as for a Gaussian one.",
            predictions(_laws, lambda case: Case(case.model, "lmmse")),
        ),
        trials={320: 450},
        quick_trials={120: 50},
        finite_size=lambda m: 3 / m,
    ),
    Claim(
        name="shared-support",
        title="State evolution for snapshots that share a support",
        statement="With L snapshots on one support, the recursion is unchanged, and "
        "mmse(w) is that "
        "of a vector of L entries, which are all zero or all Gaussian.",
        formulas=[_RECURSION],
        hypotheses=f"{_IID} The active values and the noise are independent between snapshots.",
        experiment="AMP, run to its end, at n = m/2 and 6 dB SNR, with a quarter of the "
        "components active. The size is m, and a bias of 8/m, from a pilot run, is allowed.",
        basis="proved",
        **comparison(_shared),
        control=Control(
            "Each snapshot is taken on its own.",
            predictions(_shared, lambda case: replace(case, model=case.model.replace(snapshots=1))),
        ),
        trials={480: 900},
        quick_trials={200: 60},
        finite_size=lambda m: 8 / m,
    ),
]
