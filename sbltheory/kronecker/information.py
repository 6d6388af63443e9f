"""The information on the factors: with x integrated out, or with x as unknown constants."""

from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..bounds import Information
from ..bounds.factor import SAFETY, Form
from ..bounds.precision import EPS
from ..errors import AssumptionError
from ..fields import KAPPA, Array, abs2, adjoint
from ..model import Model
from ..numerics.tensors import narrow_root
from .layout import Layout

LEARNED = ("factors", "variances", "noise_var")


def factor_information(
    model: Model,
    unknown: Any = LEARNED,
    *,
    scale: str = "first-row",
    x: ArrayLike | None = None,
    seed: int = 0,
) -> Information:
    """The information on the factors of a ``KroneckerProduct``, from all the model's snapshots.

    Parameters
    ----------
    unknown
        ``"factors"``, or some of ``"factors[0]"``, ``"factors[1]"``, ... The variances of the
        active atoms are then unknown too, since they share the scale of the columns; add
        ``"noise_var"`` for the noise. Add ``"x"`` instead for the conditional information, in which
        the coefficients are unknown constants on a known support.
    scale
        ``"first-row"`` holds the first entry of each column known, or its largest if that is 0.
        With ``"free"``, only the directions of the columns have finite bounds.
    x, seed
        The constants, (m, snapshots); by default a draw from the prior.
    """
    return information_of(Layout(model, unknown, scale, seed), x)[0]


def information_of(layout: Layout, x: ArrayLike | None) -> tuple[Information, Array]:
    """The information, and the tensor of variances or of active coefficients behind it."""
    model = layout.model
    if not model.noise_var > 0:
        raise AssumptionError("without noise the information is infinite; give noise_var > 0")
    names, values, held = layout.entries()
    notes = [*layout.setting.notes]
    if x is None and not layout.variances.any():
        raise AssumptionError("the support that was drawn is empty; try another seed")
    if layout.holds_scale:
        notes.append("One entry of each column is held known, to fix its scale.")
    if layout.is_conditional:
        signal = layout.signal(x)
        pattern = signal.any(axis=1).reshape(layout.matrix.columns)
        drawn = f", drawn with seed {layout.seed}" if x is None else ""
        notes.append(f"The coefficients are unknown constants on a known support{drawn}.")
        form = _conditional(layout, signal, len(names))
    elif x is not None:
        raise ValueError('x is for the conditional information; add "x" to unknown')
    else:
        pattern = layout.variances
        active = np.flatnonzero(pattern)
        names += [*(f"variances[{j}]" for j in active), "noise_var"]
        values = np.r_[values, pattern.ravel()[active], model.noise_var]
        held = np.r_[held, np.zeros(len(active), bool), "noise_var" not in layout.unknown]
        zeros = ", and zero variances are held known" if len(active) < model.m else ""
        notes.append(f"The variances are unknown along with the factors{zeros}.")
        form = _marginal(layout, active, len(names))
    information = Information(form, names=names, theta=values, notes=notes)
    return information.known(np.flatnonzero(held)), pattern


def _span(columns: Array) -> tuple[Array, Array, Array]:
    """The singular triplets above rounding."""
    left, values, right = np.linalg.svd(columns, full_matrices=False)
    kept = values > max(columns.shape) * EPS * values[0]
    return left[:, kept], values[kept], right[kept]


def real_root(effects: list[tuple[Array, float]]) -> tuple[Array, float]:
    """Real columns from effects and their sizes before any cancellation; and their accuracy.

    An effect that cancels to rounding is set to 0, or it would pass for information.
    """
    root = np.array([effect.view(float) for effect, _ in effects]).T
    before, after = np.array([size for _, size in effects]), np.linalg.norm(root, axis=0)
    is_left = after > 1e3 * EPS * before
    root[:, ~is_left] = 0
    accuracy = 16 * EPS * np.max(before[is_left] / after[is_left], initial=1)
    return narrow_root(root.T).T, float(accuracy)


def _conditional(layout: Layout, signal: Array, count: int) -> Form:
    model, active = layout.model, np.flatnonzero(signal.any(axis=1))
    atoms = layout.setting.whitened[:, active]
    basis = _span(atoms / np.sqrt(abs2(atoms).sum(axis=0)))[0]
    weights = narrow_root(signal[active])
    weights = weights.astype(complex if model.field == "complex" else float)
    checks.dense_size("the root of the information", (model.n * weights.shape[1], count))
    root, accuracy = real_root(
        [
            ((change - basis @ (adjoint(basis) @ change)).ravel(), float(np.linalg.norm(change)))
            for change in layout.derivatives(active, weights)
        ]
    )
    gain = np.sqrt(2 * KAPPA[model.field] / model.noise_var)
    judge = Form(root, True, max(accuracy, layout.tolerance / SAFETY))
    return Form(gain * root, True, accuracy, pattern=lambda: judge)


def _marginal(layout: Layout, active: Array, count: int) -> Form:
    """Whitened, a change of the covariance is F + Fᴴ, with the rows of F in the atoms' span."""
    model, deviations = layout.model, np.sqrt(layout.variances.ravel()[active])
    atoms = layout.setting.whitened[:, active].astype(complex if len(layout.units) > 1 else float)
    left, values, right = _span(atoms * deviations)
    rank = len(values)
    checks.dense_size("the root of the information", ((model.n + rank) * rank, count))

    def form(noise: float) -> Form:
        totals = np.sqrt(values**2 + noise)
        weights = deviations[:, None] * adjoint(right) * (values / totals)
        shares = weights / (2 * deviations[:, None] ** 2)
        by_variance = (np.outer(atom, share) for atom, share in zip(atoms.T, shares, strict=True))
        effects = []
        for change in chain(layout.derivatives(active, weights), by_variance):
            inside = adjoint(left) @ change
            outside = (change - left @ inside).ravel() * np.sqrt(2 / noise) * (rank < model.n)
            inside /= totals[:, None]
            size = np.linalg.norm(change) / (np.sqrt(noise) if rank < model.n else totals[-1])
            effects.append((np.r_[(inside + adjoint(inside)).ravel(), outside, 0], float(size)))
        by_noise = np.zeros_like(effects[0][0])
        by_noise[: rank**2 : rank + 1], by_noise[-1] = totals**-2, np.sqrt(model.n - rank) / noise
        root, accuracy = real_root([*effects, (by_noise, 0.0)])
        return Form(np.sqrt(KAPPA[model.field] * model.snapshots) * root, True, accuracy)

    @cache
    def pattern() -> Form:
        """The null space does not depend on the noise, and strong noise shows it most clearly."""
        return replace(form(values[0] ** 2), accuracy=layout.tolerance / SAFETY)

    return replace(form(model.noise_var), pattern=pattern)


def column_bounds(
    model: Model, unknown: Any = LEARNED, *, x: ArrayLike | None = None, seed: int = 0
) -> list[Array]:
    """For each factor, the bound on the mean squared sine between a column and its estimate.

    It is inf for a column that cannot be identified, and 0 in a known factor. The arguments are
    those of :func:`factor_information`.

    >>> from sbltheory import matrices, priors
    >>> A = matrices.KroneckerProduct([[[1], [0]], [[1, 0], [0, 1], [0, 0]]])
    >>> column_bounds(Model(priors.Gaussian([1, 0]), A, noise_var=1, snapshots=100))
    [array([0.02]), array([0.04,  inf])]
    """
    layout = Layout(model, unknown, "free", seed)
    information = information_of(layout, x)[0]
    bounds, start = [np.zeros(m) for m in layout.matrix.columns], 0
    for k in layout.modes:
        factor = layout.factors[k]
        (n, m), parts = factor.shape, len(layout.units)
        for i, column in enumerate(factor.T if n > 1 else ()):
            across = np.linalg.qr(column[:, None], mode="complete")[0][:, 1:]
            rows = np.vstack([unit * adjoint(across) for unit in layout.units])
            gradients = np.zeros((len(rows), len(information.names)))
            places = start + i + m * np.arange(parts * n)
            gradients[:, places] = np.hstack([(unit * rows).real for unit in layout.units])
            bounds[k][i] = information.crb_of(gradients).sum() / abs2(column).sum()
        start += parts * factor.size
    return bounds
