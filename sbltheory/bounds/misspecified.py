"""The misspecified bound: what maximum likelihood does when the model is wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..errors import AssumptionError
from ..fields import Array, Field
from .fisher import Information, mark_unbounded
from .formulas import Formula, Point
from .gaussian import nullity_nearby
from .moments import Moments
from .precision import PrecisionError, vouch
from .pseudo_true import Problem, is_saddle, search


@dataclass(frozen=True, eq=False, repr=False)
class Mismatch:
    """Where the estimate under a wrong model settles, and how it scatters."""

    names: tuple[str, ...]
    pseudo_true: Array
    """The parameters whose law is closest to the truth in Kullback-Leibler divergence."""
    bias: Array
    """``pseudo_true − theta``."""
    covariance: Array
    """The sandwich ``H⁻¹ B H⁻¹ / snapshots``."""
    reported: Array
    """The Cramér-Rao bound that the assumed model gives at ``pseudo_true``."""
    hessian: Array
    """H for one snapshot, with the curvature of any constraints."""
    score_covariance: Array
    """B for one snapshot."""
    field: Field

    @property
    def mse(self) -> Array:
        """The error matrix about ``theta``: ``covariance + bias biasᵀ``."""
        return self.covariance + np.outer(self.bias, self.bias)

    def __repr__(self) -> str:
        width = max(map(len, self.names))
        columns = self.pseudo_true, self.bias, self.covariance.diagonal(), self.mse.diagonal()
        titles = "".join(f"{title:>13}" for title in ("pseudo-true", "bias", "variance", "mse"))
        rows = [
            f"{name:<{width}}" + "".join(f"{value:>13.5g}" for value in values)
            for name, *values in zip(self.names, *columns, strict=True)
        ]
        return "\n".join([" " * width + titles, *rows, f"The data are {self.field}."])


def mismatched(
    theta: Any,
    mean: Any = None,
    cov: Any = None,
    true_mean: Any = None,
    true_cov: Any = None,
    snapshots: int = 1,
    field: Field | None = None,
    *,
    constraints: Any = None,
    samples: ArrayLike | None = None,
) -> Mismatch:
    """The large-sample error of maximum likelihood in the model ``N(mean, cov)``, if that is wrong.

    Parameters
    ----------
    theta, mean, cov, snapshots, field
        The assumed model, as for :func:`gaussian_information`. The search for the pseudo-true
        parameters starts at ``theta``, and bias is measured from it.
    true_mean, true_cov
        The moments of the data. One that is left out is the assumed one at ``theta``.
    constraints
        A function or SymPy expression that the estimate keeps at zero, or a matrix G for
        ``G (estimate − theta) = 0``.
    samples
        Draws of the data, shape (n, draws), for a truth that is not Gaussian. They give the
        covariance of the score, and any true moment that is left out.

    Examples
    --------
    Two sensors are taken to be equally good, but one has four times the noise.

    >>> result = mismatched([0.0], mean=lambda t: t[0] * np.ones(2), true_cov=[1, 4])
    >>> result.covariance.round(9), result.reported.round(9)
    (array([[1.25]]), array([[0.5]]))
    """
    point = Point.checked(theta)
    snapshots = checks.count("snapshots", snapshots)
    given = {"true_mean": true_mean, "true_cov": true_cov}
    true = {name: Formula(name, x, point).value for name, x in given.items() if x is not None}
    if samples is not None:
        true["samples"] = np.atleast_2d(checks.array("samples", samples, [1, 2]))
    moments = Moments(point, mean, cov, field, **{k: np.iscomplexobj(v) for k, v in true.items()})
    fit = search(Problem(moments, constraints, **true))

    law = fit.law
    if fit.information.nullity and Information(law.tangent.form).nullity > nullity_nearby(law):
        if is_saddle(fit):
            raise AssumptionError(
                "the search is held at a saddle, where some parameters have no effect to first "
                "order (a product of zeros, or equal sources); start theta away from it"
            )
        raise PrecisionError(
            "the assumed model is singular to double precision here, but not at nearby values, so "
            "no variance can be trusted; add a constraint, or drop a parameter"
        )
    basis = fit.basis
    hessian, hessian_error = fit.hessian
    levels, vectors = fit.curvatures
    if len(levels):
        error = np.linalg.norm(np.sqrt(basis.T**2 @ hessian_error**2 @ basis**2), 2) / levels[0]
        error += fit.information.factor.worst_error
        vouch(error, "the sandwich", "the fit is nearly flat in some direction; add a constraint")
    scores = fit.score_root()
    turned = basis @ vectors
    root = (turned / levels) @ (scores @ turned).T
    is_finite = fit.information.identifiable
    return Mismatch(
        names=tuple(point.names),
        pseudo_true=fit.law.theta,
        bias=fit.law.theta - point.values,
        covariance=mark_unbounded(root, is_finite, full=True) / snapshots,
        reported=mark_unbounded(basis, is_finite, full=True) / snapshots,
        hessian=hessian,
        score_covariance=scores.T @ scores,
        field=moments.field,
    )
