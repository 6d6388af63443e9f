"""Which entries of the factors a variational method may treat apart."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..bounds import Information
from ..bounds.factor import nonzero
from ..bounds.setting import require_noise
from ..covariance import Covariance
from ..errors import AssumptionError
from ..fields import KAPPA, Array, adjoint
from ..model import Model
from .information import real_root
from .layout import Layout


@dataclass(frozen=True, eq=False)
class Coupling:
    """Of the factors, for an observer who sees x. It says nothing about identifiability."""

    precisions: list[Array]
    """For each factor, Ψ/noise_var: given the other factors, each row has this precision."""
    inflation: list[Array]
    """For each column, its variance over the one that column-wise VB reports. NaN if it is idle."""
    information: Information
    """On all entries. Different rows of one factor decouple; different factors do not."""

    def __repr__(self) -> str:
        worst = ", ".join(f"{np.fmax.reduce(values):.3g}" for values in self.inflation)
        return f"Coupling(largest inflation by factor: {worst})"


def coupling(model: Model, second_moment: ArrayLike | None = None, *, seed: int = 0) -> Coupling:
    """The complete-data information on the factors, given ``second_moment = Σ_t E[x_t x_tᴴ]``.

    By default that is the number of snapshots times the prior covariance. If it is diagonal, so is
    every Ψ, however coherent the columns are.

    >>> from sbltheory import matrices, priors
    >>> A = matrices.KroneckerProduct([[[1, 1], [0, 0.1]], [[1], [2]]])
    >>> model = Model(priors.Gaussian(1), A, noise_var=1)
    >>> coupling(model).inflation[0], coupling(model, [[1, 0.6], [0.6, 1]]).inflation[0]
    (array([1., 1.]), array([1.5625, 1.5625]))
    """
    layout = Layout(model, "factors", "free", seed)
    require_noise(model)
    if not model.noise_shape.is_flat:
        raise AssumptionError("the rows of a factor decouple only in white noise")
    if second_moment is not None:
        moment = Covariance.checked("second_moment", second_moment)
    elif model.prior.covariance.is_diagonal:
        moment = Covariance(model.snapshots * layout.variances.ravel())
    else:
        moment = Covariance(model.snapshots * model.prior.covariance.values)
    if len(moment.values) != model.m:
        raise ValueError(f"second_moment needs {model.m} rows, got {len(moment.values)}")
    if moment.is_complex and model.field == "real":
        raise ValueError('the field is "real", but second_moment is complex')
    active = np.flatnonzero(moment.diagonal)
    weights = moment.after(np.eye(model.m)[active]).astype(type(layout.units[-1] * 1.0))
    weights = weights[:, weights.any(axis=0)]
    names, values, _ = layout.entries()
    checks.dense_size("the root of the information", (model.n * weights.shape[1], len(names)))
    root, _ = real_root([(change.ravel(), 0.0) for change in layout.derivatives(active, weights)])
    gain = np.sqrt(2 * KAPPA[model.field] / model.noise_var)
    information = Information.from_root(gain * root, names=names, theta=values)

    index, precisions = np.unravel_index(active, layout.matrix.columns), []
    grams = [(adjoint(A) @ A)[i][:, i] for A, i in zip(layout.factors, index, strict=True)]
    for k, count in enumerate(layout.matrix.columns):
        others, members = math.prod(grams[:k] + grams[k + 1 :]), np.eye(count)[index[k]]
        weighted = weights @ adjoint(weights) * np.transpose(others)
        precisions.append(members.T @ weighted @ members / model.noise_var)
    return Coupling(precisions, [_inflation(precision) for precision in precisions], information)


def _inflation(precision: Array) -> Array:
    scale = np.sqrt(precision.diagonal().real)
    unit = precision / np.outer(nonzero(scale), nonzero(scale))
    real_form = np.block([[unit.real, -unit.imag], [unit.imag, unit.real]])
    return np.where(scale > 0, Information(real_form).crb()[: len(scale)], np.nan)
