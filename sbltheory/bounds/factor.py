"""The factorisation behind every bound: a null space, and an inverse on what is left.

All decisions are taken after scaling to a unit diagonal, so none depends on units.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from ..fields import Array
from .precision import EPS, GOAL

# A singular value counts as zero below this multiple of the error in the entries.
SAFETY = 8
# The largest negative eigenvalue that passes for rounding.
_INDEFINITE = 1e-6
# Constraints that agree to this share are one constraint.
_REDUNDANT = 1e-9


@dataclass(frozen=True, eq=False)
class Form:
    """An information matrix J, or a root R with ``J = Rᵀ R``, and how well it is known."""

    values: Array
    is_root: bool = False
    accuracy: Any = 4 * EPS
    """The error in the entries of J, or in the columns of R, after scaling."""
    digits: int | None = None
    """The working precision, if the entries are mpmath numbers."""
    pattern: Callable[[], "Form"] | None = None
    """Gives a form with the same null space that decides it more reliably."""

    @cached_property
    def matrix(self) -> Array:
        return self.values.T @ self.values if self.is_root else self.values

    def arithmetic(self) -> AbstractContextManager[Any]:
        """The context in which to compute with the entries."""
        if self.digits is None:
            return nullcontext()
        import mpmath

        return mpmath.workdps(self.digits)


class Reading(NamedTuple):
    """For each of several gradients: the bound is the squared norm of its row of ``root``."""

    root: Array
    is_finite: Array
    error: Array


def norms(rows: Array) -> Array:
    """The length of each row, for doubles and mpmath numbers alike."""
    return (rows * rows).sum(axis=-1) ** 0.5


def nonzero(scales: Array) -> Array:
    """The scales as divisors: 1 where they are 0."""
    return np.where(scales > 0, scales, 1)


class Factor:
    """The information on the ``free`` parameters, under constraints with these gradients.

    Constraints enter as further information, which leaves just the null directions that they
    allow; the inverse is then projected onto their tangent space.
    """

    def __init__(self, form: Form, free: Array, constraints: Array) -> None:
        self.form, self.free, self.accuracy = form, free, form.accuracy
        self.judge: Factor | None = None
        with form.arithmetic():
            values = form.values[:, free] if form.is_root else form.values[np.ix_(free, free)]
            scale = norms(values.T) if form.is_root else values.diagonal() ** 0.5
            self.scale, rows = _scaled_constraints(scale, constraints[:, free])
            values = values / self.scale
            if form.is_root:
                values = np.vstack([values, rows])
            else:
                values /= self.scale[:, None]
                values = values + rows.T @ rows if len(rows) else values
            self.floor = SAFETY * self.accuracy
            self.null = np.zeros((len(free), 0))
            inverse = None if form.digits else self._well_conditioned(values)
            if inverse is None:
                self.judge = Factor(form.pattern(), free, constraints) if form.pattern else None
                inverse = self._eliminate(values) if form.digits else self._decompose(values)
            self.inverse = _tangent_part(inverse, rows, _REDUNDANT)
            """F, with ``F Fᵀ`` a generalised inverse of the scaled information."""

    @property
    def nullity(self) -> int:
        return self.null.shape[1]

    @cached_property
    def worst_error(self) -> float:
        """The relative error of the least accurate bound on any function, from above."""
        with self.form.arithmetic():
            size = (self.inverse * self.inverse).sum()
            return self.accuracy * (2 * size**0.5 if self.form.is_root else size)

    def _well_conditioned(self, values: Array) -> Array | None:
        """Cholesky's inverse root, if rounding is certain to leave it accurate."""
        from scipy.linalg import lapack

        if len(values) < values.shape[1] or not values.size:
            return None if values.shape[1] else np.zeros((0, 0))
        matrix = values.T @ values if self.form.is_root else values
        # Hybrid informations hold many parameters that are coupled to no other.
        is_coupled = (np.count_nonzero(matrix, axis=0) > 1) | (matrix.diagonal() == 0)
        is_coupled[0] = True
        part = matrix if is_coupled.all() else matrix[np.ix_(is_coupled, is_coupled)]
        upper, failed = lapack.dpotrf(part.T)
        if failed:
            return None
        inverse: Array = lapack.dtrtri(upper, overwrite_c=True)[0]
        if not is_coupled.all():
            inverse, coupled = np.diag(matrix.diagonal() ** -0.5), inverse
            inverse[np.ix_(is_coupled, is_coupled)] = coupled
        size = np.linalg.norm(inverse) ** 2
        reach = size**0.5 if self.form.is_root else size
        return inverse if size * EPS < GOAL / 100 and reach * self.floor < 0.1 else None

    def _decompose(self, values: Array) -> Array:
        count = values.shape[1]
        what = f"a singular or nearly singular information on {count} parameters"
        cubes = 10 if self.form.is_root and 2 * len(values) > count else 4
        checks.work(what, cubes * float(count) ** 3, "hold some known, or drop columns")
        if self.form.is_root:
            if len(values) > count:
                values = np.asarray(np.linalg.qr(values, mode="r"))
            _, levels, vectors = np.linalg.svd(values)
            levels, vectors = np.append(levels, np.zeros(count - len(levels))), vectors.T
        else:
            levels, vectors = np.linalg.eigh(values)
            levels, vectors = levels[::-1], vectors[:, ::-1]
            if levels[-1] < -max(_INDEFINITE * levels[0], self.floor) and not self.form.pattern:
                raise ValueError(
                    "information must be positive semi-definite: an eigenvalue is negative"
                )
        self.accuracy = max(self.accuracy, EPS * max(levels[0], count**0.5), -levels[-1])
        self.floor = SAFETY * self.accuracy
        rank = count - self.judge.nullity if self.judge else np.count_nonzero(levels > self.floor)
        self.null = vectors[:, rank:]
        kept = np.maximum(levels[:rank], EPS)
        return vectors[:, :rank] / (kept if self.form.is_root else np.sqrt(kept))

    def _eliminate(self, values: Array) -> Array:
        """Gram-Schmidt in the metric J, largest remainder first, on mpmath numbers."""
        count = len(values)
        self.floor = self.accuracy**0.8
        basis, left, kept = np.eye(count, dtype=object), list(range(count)), []
        while left:
            pivot = max(left, key=lambda i: values[i, i])
            if values[pivot, pivot] <= self.floor:
                break
            left.remove(pivot)
            kept.append(pivot)
            shares = values[pivot, left] / values[pivot, pivot]
            values[np.ix_(left, left)] -= np.outer(values[left, pivot], shares)
            basis[np.ix_(kept, left)] -= np.outer(basis[kept, pivot], shares)
        if left and abs(values[np.ix_(left, left)]).max() > self.floor**0.5:
            raise ValueError(
                "information must be positive semi-definite: an eigenvalue is negative"
            )
        self.null = basis[:, left] / norms(basis[:, left].T)
        return basis[:, kept] / values.diagonal()[kept] ** 0.5

    def read(self, gradients: Array | None = None, gradient_error: Any = 0.0) -> Reading:
        """The bounds on functions with these gradients; by default on the free parameters."""
        with self.form.arithmetic():
            if gradients is None:
                lengths = 1 / self.scale
                root, leak = self.inverse, norms(self.null)
                spread: Any = 0
            else:
                scaled = gradients[:, self.free] / self.scale
                lengths = norms(scaled)
                scaled = scaled / nonzero(lengths)[:, None]
                root, leak = scaled @ self.inverse, norms(scaled @ self.null)
                spread = norms(abs(scaled) @ abs(self.inverse))
            size = norms(root)
            # A function that the constraints fix is left with rounding alone.
            is_fixed = size <= SAFETY * gradient_error + self.accuracy
            size = np.where(is_fixed, 1, size)
            if self.worst_error < GOAL and not self.nullity:
                error = np.full(len(root), self.worst_error)
                is_finite = np.ones(len(root), bool)
            else:
                # A change E in J moves a bound by uᵀ E u, where u = J⁻¹ gradient.
                reach = norms(root @ self.inverse.T)
                error = self.accuracy * (
                    2 * reach / size if self.form.is_root else (reach / size) ** 2
                )
                tilt = self.floor * (1 + (size if self.form.is_root else reach))
                if self.form.digits and self.accuracy > EPS**3:
                    # An error in a constraint's gradient turns the null space to first order.
                    tilt = tilt + self.floor**0.5 * (1 + size)
                is_finite = leak <= np.minimum(tilt, 0.1 / len(self.free) ** 0.5) + gradient_error
            if self.judge:
                is_finite = self.judge.read(gradients, gradient_error).is_finite
            error = np.where(is_fixed, 0, error + 2 * gradient_error * spread / size)
            root = root * np.where(is_fixed, 0, lengths)[:, None]
        return Reading(root, is_finite.astype(bool), error.astype(float))


def _scaled_constraints(scale: Array, constraints: Array) -> tuple[Array, Array]:
    """Parameters without information take their scale from the constraints that mention them."""
    if not len(constraints):
        return nonzero(scale), constraints
    lengths = norms(constraints[:, scale > 0] / scale[scale > 0])
    anchored = constraints[lengths > 0] / lengths[lengths > 0, None]
    borrowed = norms(anchored.T)
    scale = np.where(scale > 0, scale, np.where(borrowed > 0, borrowed, norms(constraints.T)))
    rows = constraints / nonzero(scale)
    return nonzero(scale), rows / nonzero(norms(rows))[:, None]


def _tangent_part(inverse: Array, rows: Array, redundant: float) -> Array:
    """Reflect each constraint onto the first column, and drop that column."""
    for row, before in zip(rows, norms(rows @ inverse), strict=True):
        normal = row @ inverse
        length = norms(normal)
        if length > redundant * before:
            normal[0] += length if normal[0] >= 0 else -length
            inverse = inverse[:, 1:] - np.outer(
                inverse @ normal, normal[1:] * 2 / (normal @ normal)
            )
    return inverse
