"""Where the tuning rules go as the rows grow in number, for a fixed x."""

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..errors import AssumptionError, ConvergenceError
from ..fields import Array, abs2, adjoint
from ..posterior import GaussianPosterior
from .criteria import TUNINGS, Criterion, Reduced, evidence, stein
from .kernels import Hyperparameters, Kernel, as_kernel
from .search import eigen, require_searchable, search

_MOST_COMPONENTS = 3000


def limit(
    x: ArrayLike, gram: ArrayLike, kernel: str | Kernel | ArrayLike = "ridge", *, tuning: str = "eb"
) -> Hyperparameters:
    """The limit of the tuned hyperparameters as n grows and ``AᴴA/n`` tends to ``gram``.

    It minimises :func:`limit_criterion`, and is the limit if that minimum is unique. A minimum
    at a bound of the kernel raises ``AssumptionError``.

    >>> round(limit([3, 1], np.eye(2))["scale"], 9)
    5.0
    """
    family = as_kernel(kernel)
    found = _minimiser(_expected(x, gram, 0.0), family, tuning)
    if not found["scale"]:
        raise AssumptionError("the limits need a kernel that is positive definite")
    for name in family.at_bounds(found):
        raise AssumptionError(
            f'the limit criterion of "{tuning}" is least at the bound {name} = {found[name]:.4g}, '
            "but the theorem needs an interior minimum; oracle applies at a finite size"
        )
    return found


def oracle(
    x: ArrayLike,
    gram: ArrayLike,
    kernel: str | Kernel | ArrayLike = "ridge",
    *,
    noise_var: float,
    tuning: str = "sure-x",
) -> Hyperparameters:
    """The hyperparameters that minimise the mean of a criterion, for ``gram = AᴴA``.

    For ``"sure-x"`` they give the least MSE of x, and for ``"sure-y"`` that of A x.
    """
    checks.choice("tuning", tuning, TUNINGS[:3])
    noise_var = float(checks.powers("noise_var", noise_var, [0]))
    return _minimiser(_expected(x, gram, noise_var), kernel, tuning)


def limit_criterion(
    x: ArrayLike, gram: ArrayLike, covariance: ArrayLike, *, tuning: str = "eb"
) -> float:
    """The limit of a rule's criterion, shifted and scaled, at the kernel P, with Φ = ``gram``.

    ``"eb"``: ``xᴴP⁻¹x + ln det P``. ``"sure-x"``: ``xᴴP⁻¹Φ⁻²P⁻¹x − 2 tr(Φ⁻²P⁻¹)``.
    ``"sure-y"``, ``"cv"`` and ``"gcv"``: ``xᴴP⁻¹Φ⁻¹P⁻¹x − 2 tr(Φ⁻¹P⁻¹)``.
    """
    data = _expected(x, gram, 0.0)
    prior = as_kernel(covariance).covariance(len(data.values), {"scale": 1})
    if not np.isfinite(prior.log_det(len(data.values))):
        raise AssumptionError("the limit criteria need a covariance that is positive definite")
    eigenvalues, vectors = eigen(data, prior)
    value, _ = _criterion(data, tuning)(vectors)(eigenvalues)
    return float(value - 2 * np.log(data.values).sum() * (tuning == "eb"))


def risk(
    x: ArrayLike, gram: ArrayLike, covariance: ArrayLike, *, noise_var: float, of: str = "x"
) -> float:
    """``E‖x̂ − x‖²``, or ``E‖A(x̂ − x)‖²`` if ``of="y"``, at a fixed kernel P and ``gram = AᴴA``.

    >>> round(risk([2], [[1]], [1], noise_var=1), 12)
    1.25
    """
    noise_var = float(checks.powers("noise_var", noise_var, [0]))
    truth, data = checks.array("x", x, [1]), _expected(x, gram, noise_var)
    prior = as_kernel(covariance).covariance(len(truth), {"scale": 1})
    # The estimate is linear in z: its first column gives the bias, and the others the variance.
    errors = GaussianPosterior(data.matrix, prior).mean(data.z, noise_var)
    errors[:, 0] -= truth
    in_y = checks.choice("of", of, ("x", "y")) == "y"
    return float(abs2(data.matrix @ errors if in_y else errors).sum())


def _expected(x: ArrayLike, gram: ArrayLike, noise_var: float) -> Reduced:
    """Every criterion is linear in ``z zᴴ``, so its mean needs only the mean of that."""
    truth: Array = checks.array("x", x, [1])
    if len(truth) > _MOST_COMPONENTS:
        raise ValueError(
            f"x has {len(truth):,} components, over the limit of {_MOST_COMPONENTS:,} for these "
            "dense formulas; use a shorter x of the same kind"
        )
    moments, m = Covariance.checked("gram", gram), len(truth)
    if len(moments.values) != m:
        raise ValueError(f"gram is of order {len(moments.values)}, but x has {m} components")
    if not noise_var and not (moments.eigenvalues.min() > 0 and truth.any()):
        raise AssumptionError("the limits need a positive definite gram, and an x that is not 0")
    kept = moments.eigenvalues > 0
    axes = np.eye(m) if moments.is_diagonal else moments.axes
    values, right = np.sqrt(moments.eigenvalues[kept]), adjoint(axes[:, kept])
    z = np.column_stack([values * (right @ truth), np.sqrt(noise_var) * np.eye(len(values))])
    return Reduced(values, right, z if noise_var else z[:, :1], noise_var)


def _criterion(data: Reduced, tuning: str) -> Criterion:
    checks.choice("tuning", tuning, TUNINGS)
    return evidence(data.z) if tuning == "eb" else stein(data.z, data.sure_weights(tuning))


def _minimiser(data: Reduced, kernel: str | Kernel | ArrayLike, tuning: str) -> Hyperparameters:
    family = as_kernel(kernel)
    require_searchable(family, *data.right.shape)
    found = search(data, family, _criterion(data, tuning))
    if not found.converged:
        raise ConvergenceError("the search for the hyperparameters did not settle")
    return found.hyperparameters
