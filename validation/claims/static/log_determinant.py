"""The log-determinant of the posterior precision, in three families of matrices."""

import numpy as np

from sbltheory import equivalents
from sbltheory.fields import Array, adjoint

from ..claim import Claim, Control
from .draws import profile
from .families import FAMILIES, NOISE_VAR, SETTING, models


def _limits(m: int) -> dict[str, equivalents.Equivalent]:
    return {name: equivalents.equivalent(model) for name, model in models(m).items()}


def _log_dets(m: int, rng: np.random.Generator) -> dict[str, float]:
    def log_det(A: Array) -> float:
        return np.linalg.slogdet(adjoint(A) @ A / NOISE_VAR + np.diag(1 / profile(m))).logabsdet

    return {name: log_det(model.sample_matrix(rng)) for name, model in models(m).items()}


CLAIMS = [
    Claim(
        name="log-determinant",
        title="Deterministic equivalent of the log-determinant",
        statement="The log-determinant of the posterior precision J = P⁻¹ + AᴴA/σ² grows like m, "
        "but stays within a bounded distance of its equivalent, so the relative error falls as "
        "1/m. For independent rows with covariances Cₖ, the equivalent is built from the matrix T "
        "and the numbers tₖ = tr(CₖT) of the general equivalent. The correlated and Haar families "
        "have forms of their own, in their fixed points.",
        formulas=[
            r"\ln\det J \approx -\ln\det T + \sum_k \left[\ln\left(1 + \frac{t_k}{\sigma^2}\right)"
            r" - \frac{t_k}{\sigma^2 + t_k}\right]"
        ],
        hypotheses="Those of the family's equivalent, and prior variances above zero.",
        experiment=f"{SETTING} A trial takes the determinant for one matrix of each of three "
        f"families: {'; '.join(FAMILIES.values())}. The "
        "size is m, and a bias of 0.25/m is allowed.",
        basis="proved",
        theory=lambda m: {name: limit.log_det for name, limit in _limits(m).items()},
        simulation=_log_dets,
        control=Control(
            "The equivalent variances are put into the determinant, as −Σ ln Tᵢᵢ.",
            lambda m: {
                name: -np.log(limit.per_component).sum() for name, limit in _limits(m).items()
            },
        ),
        trials={40: 1000, 80: 600, 160: 400},
        quick_trials={16: 100, 64: 100},
        finite_size=lambda m: 0.25 / m,
        rates={"correlated": 1, "banded": 1, "Haar": 1},
    ),
]
