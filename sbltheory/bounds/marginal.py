"""The information on the variances and the noise, with x integrated out."""

from dataclasses import replace
from functools import cache, singledispatch
from typing import Any

import numpy as np

from ..errors import AssumptionError
from ..fields import KAPPA, Array, abs2, adjoint
from ..model import Model
from . import outer_products
from .factor import Form
from .fisher import Information
from .precision import EPS, GOAL
from .setting import Setting, hyperparameter_names, require_parameters

_CONDITION_LIMIT = 1e5


@singledispatch
def information(model: Any, **options: Any) -> Information:
    """The information on a model's parameters, with the signal integrated out.

    For a :class:`~sbltheory.Model` they are ``variances``, then ``noise_var``, from all its
    snapshots. A variance of 0 is on the boundary, where the bound does not apply, so it is held
    known. A family of matrices or a sparse prior is drawn once, with the option ``seed``.
    With ``unknown="factors"``, this is :func:`sbltheory.kronecker.factor_information`.

    >>> from sbltheory import priors
    >>> model = Model(priors.Gaussian(1), [[1.0], [0.0]], noise_var=1, snapshots=100)
    >>> information(model)
    Information on 2 parameters, nullity 0. Cramér-Rao bounds:
      variances[0]  0.1
      noise_var     0.02
    The data are real.
    """
    raise ValueError(f"model must be a sbltheory model, got {type(model).__name__}")


@information.register
def _(model: Model, *, seed: int = 0, **factor_options: Any) -> Information:
    if factor_options:
        from ..kronecker import factor_information

        return factor_information(model, seed=seed, **factor_options)
    return marginal_information(Setting.of(model, seed)).repeated(model.snapshots)


def marginal_information(
    setting: Setting, *, known: Array | None = None, tolerance: float | None = None
) -> Information:
    """For one snapshot, by the cheapest route that is accurate enough."""
    model, A = setting.model, setting.whitened
    require_parameters(model.m)
    values = np.append(setting.variances, model.noise_var)
    is_zero, notes = values == 0, list(setting.notes)
    if is_zero.any():
        notes.append(
            f"Zero variances ({is_zero.sum()}) are held known: on the boundary no bound applies."
        )
    held = np.flatnonzero(is_zero if known is None else is_zero | known)

    def finished(form: Form) -> Information:
        names = hyperparameter_names(model.m)
        return Information(form, names=names, theta=values, notes=notes).known(held)

    @cache
    def pattern() -> Form:
        return outer_products.structure(A, True, tolerance or setting.tolerance)

    kappa = KAPPA[model.field]
    columns, noise = _whitened_by_data(A, values[:-1], model.noise_var)
    form = Form(kappa * outer_products.gram(columns, noise), pattern=pattern)
    result = finished(form)
    if result.nullity:
        notes += setting.rounding_note
        result.notes = tuple(notes)
    is_coarse = result.factor.worst_error > GOAL
    if setting.exact is not None and (is_coarse or result.nullity):
        return finished(_precise_form(setting.exact, values, kappa))
    is_small = outer_products.dimension(columns) * model.m <= outer_products.MOST_ROOT_ENTRIES
    if is_coarse and is_small and result.identifiable[result.factor.free].any():
        root = np.sqrt(kappa) * outer_products.root(columns, noise)
        return finished(replace(form, values=root, is_root=True, accuracy=16 * EPS))
    return result


def _whitened_by_data(A: Array, variances: Array, noise_var: float) -> tuple[Array, Array]:
    """``T A`` and ``T Tᴴ``, where T whitens ``A diag(variances) Aᴴ + noise_var I``.

    Cholesky's factor serves for a well-conditioned covariance. Otherwise they are rows of Q in a
    QR factorisation of its root: with the rows sorted and the columns pivoted, each keeps its own
    relative accuracy at any SNR.
    """
    from scipy.linalg import block_diag, get_lapack_funcs, qr, solve_triangular

    n, m = A.shape
    if n > 2 * m and noise_var:
        # Beyond the span of the columns there is only noise, which one more row stands for.
        columns, noise = _whitened_by_data(_reduced(A), variances, noise_var)
        return np.pad(columns, [(0, 1), (0, 0)]), block_diag(noise, np.sqrt(n - m) / noise_var)

    signal = A * np.sqrt(variances)
    covariance = signal @ adjoint(signal) + noise_var * np.eye(n)
    factor, condition, invert = get_lapack_funcs(("potrf", "pocon", "trtri"), (covariance,))
    upper, failed = factor(covariance)
    if not failed and condition(upper, np.linalg.norm(covariance, 1))[0] * _CONDITION_LIMIT > 1:
        whitener = adjoint(invert(upper)[0])
        return whitener @ A, whitener @ adjoint(whitener)

    weights = np.sqrt(np.append(variances, np.full(n, noise_var)))
    atoms = np.hstack([A, np.eye(n)])
    sizes = weights * np.sqrt(abs2(atoms).sum(axis=0))
    order = np.argsort(-sizes)[: np.count_nonzero(sizes)]
    q, r, pivots = qr(adjoint(atoms[:, order] * weights[order]), mode="economic", pivoting=True)
    if not noise_var and (
        len(r) < n or np.linalg.matrix_rank(atoms[:, order] / sizes[order] * weights[order]) < n
    ):
        raise AssumptionError(
            "without noise these data have a singular covariance, and infinite information; "
            "give noise_var > 0"
        )
    white, idle = np.empty_like(atoms), sizes == 0
    white[:, order] = adjoint(q) / weights[order]
    white[:, idle] = solve_triangular(r, atoms[np.ix_(pivots, idle)], trans="C")
    return white[:, :-n], white[:, -n:] @ adjoint(white[:, -n:])


def _reduced(A: Array) -> Array:
    """A square matrix with the same ``Aᴴ A``; sorting and pivoting keep weak rows accurate."""
    from scipy.linalg import qr

    r, pivots = qr(A[np.argsort(-abs2(A).sum(axis=1))], mode="r", pivoting=True)
    return np.asarray(r[: A.shape[1], np.argsort(pivots)])


def _precise_form(exact: Any, values: Array, kappa: float) -> Form:
    from .multiprecision import converged_form, lift, product, whitener

    def matrix() -> Array:
        A, levels = lift(exact), lift(values)
        white = whitener(product(A * levels[:-1], adjoint(A)) + np.eye(len(A)) * levels[-1])
        return kappa * outer_products.precise_gram(
            product(white, A), product(white, adjoint(white))
        )

    outer_products.require_exact_size(exact)
    return converged_form(matrix)
