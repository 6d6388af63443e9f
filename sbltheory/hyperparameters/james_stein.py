"""The exact risk of the James–Stein estimator."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..errors import AssumptionError
from ..fields import KAPPA, Field, abs2
from ..model import choose_field


def shrinkage_constant(m: int, field: Field) -> float:
    """k in ``(1 − k·noise_var/‖z‖²) z``: m − 2 for real and m − 1 for complex data."""
    k = m - 1 / KAPPA[field]
    if k <= 0:
        raise AssumptionError(
            f"James–Stein needs 3 real or 2 complex components, got {m} {field}; with fewer, "
            "nothing dominates z itself"
        )
    return k


def james_stein_mse(x: ArrayLike, *, noise_var: float, field: Field | None = None) -> float:
    """The MSE per component at a fixed x, in white Gaussian noise; always below ``noise_var``.

    >>> round(james_stein_mse(np.zeros(10), noise_var=1), 12)
    0.2
    """
    from scipy.special import hyp1f1

    truth = checks.array("x", x, [1])
    noise_var = float(checks.non_negative("noise_var", noise_var, [0]))
    field = choose_field(field, x=np.iscomplexobj(truth))
    m, kappa = len(truth), KAPPA[field]
    k = shrinkage_constant(m, field)
    if not noise_var:
        return 0.0
    # k·noise_var·E‖z‖⁻², a moment of the non-central chi-square law.
    saved = hyp1f1(1, kappa * m, -kappa * abs2(truth).sum() / noise_var)
    return float(noise_var * (1 - k * saved / m))
