"""The information in any Gaussian model that the user writes down."""

from functools import partial
from typing import Any

import numpy as np

from .. import checks
from ..fields import Array, Field, adjoint
from .derivatives import probe
from .factor import Form, nonzero
from .fisher import Information
from .formulas import Point
from .moments import Law, Moments, as_columns, as_covariance
from .precision import GOAL, PROMISE

# Multiplications of mpmath numbers that are spent unasked: some tens of seconds.
_MOST_WORK = 2e6
# The scaled bounds of a model that doubles cannot tell from a singular one exceed this.
_SINGULAR_IN_DOUBLES = 1e20


def gaussian_information(
    theta: Any,
    mean: Any = None,
    cov: Any = None,
    snapshots: int = 1,
    field: Field | None = None,
    *,
    digits: int | None = None,
) -> Information:
    """The information on ``theta`` in independent snapshots of ``y ~ N(mean, cov)``.

    Parameters
    ----------
    theta
        Real parameters: a vector, or a dict from names or SymPy symbols to values.
    mean, cov
        Arrays, functions of the parameter vector, or SymPy matrices; 0 and the identity if left
        out. ``cov`` may be a diagonal or a number. The columns of a 2-D mean are independent,
        each with covariance ``cov``.
    field
        By default complex (and circular) only if ``mean`` or ``cov`` is.
    digits
        Return mpmath numbers with this many right digits.

    Notes
    -----
    SymPy models are evaluated in mpmath, at whatever precision the bounds need. Functions are
    differentiated in double precision; if that is too coarse and they are plain NumPy, they are
    run again on mpmath numbers.

    Examples
    --------
    >>> info = gaussian_information(
    ...     {"level": 1.0, "noise_var": 2.0}, lambda t: np.full(10, t[0]), lambda t: t[1]
    ... )
    >>> info.crb().round(9)
    array([0.2, 0.8])
    """
    point = Point.checked(theta)
    moments = Moments(point, mean, cov, field)
    snapshots = checks.count("snapshots", snapshots)
    digits = None if digits is None else checks.count("digits", digits)
    formulas, doubt = (moments.mean, moments.cov), ""
    if digits and not _is_traceable(moments):
        raise ValueError("digits needs SymPy matrices, or functions in plain NumPy arithmetic")
    if digits or (any(formula.is_symbolic for formula in formulas) and _is_traceable(moments)):
        form = _precise_form(moments, digits)
        if not digits and any(formula.holds_floats for formula in formulas):
            form, doubt = _unless_rounding_hides_a_null_space(form, moments)
    else:
        form, doubt = _numerical_form(moments)
    information = Information(form, theta=point, notes=[f"The data are {moments.field}."])
    information.keeps_digits, information.rank_doubt = digits is not None, doubt
    return information.repeated(snapshots)


def _is_traceable(moments: Moments) -> bool:
    return moments.mean.is_traceable and moments.cov.is_traceable


def _unless_rounding_hides_a_null_space(precise: Form, moments: Moments) -> tuple[Form, str]:
    """Floats in a SymPy model are no more exact than those in a function."""
    factor = Information(precise).factor
    if factor.worst_error / factor.accuracy < _SINGULAR_IN_DOUBLES:
        return precise, ""
    lasting = probe(lambda at: np.array(nullity_nearby(Law(moments, at))), moments.point.values)
    return _numerical_form(moments) if lasting > factor.nullity else (precise, "")


def _numerical_form(moments: Moments) -> tuple[Form, str]:
    """In doubles where they suffice, and with any doubt about the rank that is left."""
    is_affordable = moments.work <= _MOST_WORK
    try:
        law = Law(moments, moments.point.values)
    except np.linalg.LinAlgError as singular:
        if is_affordable and _is_traceable(moments):
            return _precise_form(moments), ""
        raise ValueError(f"{singular}, at least in double precision") from None
    form = law.tangent.form
    factor = Information(form).factor
    # A null space that is also there at other values is built into the model, not a close call.
    lasting = nullity_nearby(law) if factor.nullity else 0
    is_doubtful = factor.nullity > lasting
    if (is_doubtful or factor.worst_error > GOAL) and is_affordable and _is_traceable(moments):
        precise = _precise_form(moments)
        # Constants that were rounded to doubles can hide a null space from mpmath.
        if not lasting or Information(precise).nullity >= lasting:
            return precise, ""
    # A parameter that leaves the law as it is, like the angle of a silent source, is no close call.
    is_inert = (law.tangent.steps == 0) & ~form.values.any(axis=0)
    if is_doubtful and factor.nullity > np.count_nonzero(is_inert):
        return form, (
            "the information is singular to double precision here, but not at nearby values, so "
            "no bound can be trusted; give digits= or SymPy matrices, or hold parameters known"
        )
    if lasting and factor.worst_error > PROMISE:
        return form, (
            "the information fades into rounding with no clear rank, so no bound can be trusted; "
            "digits= takes the model's constants as exact and settles it"
        )
    return form, ""


def nullity_nearby(law: Law) -> int:
    """The nullity at other values of the parameters, which close calls do not share."""
    rng, moments = np.random.default_rng(0), law.moments

    def nullity_at(theta: Array) -> Array:
        tangent = Law(moments, theta).tangent
        # A parameter may move the law while rounding hides its slope.
        is_hidden = (tangent.steps > 0) & ~tangent.form.values.any(axis=0)
        return np.array(Information(tangent.form).nullity - is_hidden.sum())

    nullities = []
    for share in (0.5, 0.1, 0.01):
        reach = np.where(law.theta != 0, abs(law.theta), nonzero(law.tangent.steps))
        theta = law.theta + share * reach * rng.uniform(-1, 1, len(reach))
        nullity = probe(nullity_at, theta)
        if np.isfinite(nullity):
            nullities.append(int(nullity))
        if len(nullities) == 2:
            break
    return min(nullities, default=0)


def _precise_form(moments: Moments, digits: int | None = None) -> Form:
    from .multiprecision import converged_form, require_affordable

    require_affordable(moments.work, "give NumPy functions and leave out digits")
    return converged_form(partial(_precise_matrix, moments), digits)


def _precise_matrix(moments: Moments) -> Array:
    from .multiprecision import product, real_part, slopes, whitener

    n, given, kappa = moments.n, moments.point.given, moments.kappa
    means = [
        as_columns(slope, n) for slope in map(np.asarray, slopes(moments.mean.precise, given)[1])
    ]
    cov, changes = slopes(moments.cov.precise, given)
    cov, covs = as_covariance(cov, n), [as_covariance(np.asarray(slope), n) for slope in changes]
    if cov.ndim == 2:
        white = whitener(cov)
        means = [product(white, slope) for slope in means]
        covs = [product(product(white, c), adjoint(white)) if c.any() else c for c in covs]
    else:
        if not (real_part(cov) > 0).all():
            raise ValueError("cov must be positive definite, but it is not")
        means, covs = [slope / cov[:, None] ** 0.5 for slope in means], [c / cov for c in covs]

    def gram(parts: list[Array]) -> Array:
        rows = np.array([part.ravel() for part in parts])
        return real_part(product(rows, adjoint(rows)))

    return 2 * kappa * gram(means) + kappa * moments.columns * gram(covs)
