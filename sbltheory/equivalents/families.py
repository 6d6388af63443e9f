"""Which equivalent belongs to which matrix family, and the public forms of each."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, matrices
from ..errors import AssumptionError
from ..fields import Array
from ..matrices.independent_rows import IndependentRows
from ..model import Model, checked_model
from ..priors import Gaussian
from ..state_evolution.linear_steps import LinearStep
from .independent_rows import IndependentRowsSolution
from .result import Equivalent
from .separable import CirculantSolution, Modes, SeparableSolution
from .solution import Solution


def require_linear(model: Model, what: str) -> None:
    """Refuse a model with a non-linear output."""
    if model.given_output is not None:
        raise AssumptionError(
            f'{what} needs a linear output, not {model.given_output!r}; matched "gamp", "vamp" '
            'and "optimal" apply'
        )


def linear_step(model: Model, noise_var: Array, n: Array) -> LinearStep | None:
    """The large-system description of the model's matrix, if it has one."""
    matrix = model.matrix
    flat = model.prior.covariance.is_flat and model.noise_shape.is_flat
    if isinstance(matrix, matrices.PartialDFT) and flat:
        matrix = matrix.same_spectrum
    return matrix.linear_step(model.noise_shape, noise_var, n)


def solve_equivalent(
    model: Model, noise_var: Array, n: Array, target: Array | None
) -> Solution | None:
    """The LMMSE equivalent at each point of a curve, or None if the family has none."""
    require_linear(model, "LMMSE theory")
    matrix, prior = model.matrix, model.prior.covariance
    if isinstance(matrix, IndependentRows) and model.noise_shape.is_diagonal:
        return IndependentRowsSolution(matrix, prior, model.noise_shape, noise_var, target)
    step = linear_step(model, noise_var, n)
    if step is None:
        return None
    kind = CirculantSolution if isinstance(matrix, matrices.PartialDFT) else SeparableSolution
    return kind(Modes(prior, matrix.column_covariance, model.m, target), step)


def equivalent(model: Model, *, target: ArrayLike | None = None) -> Equivalent:
    """The deterministic equivalent of the LMMSE posterior, for a family of matrices.

    Only the second moments of the prior enter. Raises ``AssumptionError`` for a given array, a
    partial DFT with unequal variances, and row covariances with correlated noise; ``predict``
    handles all three.
    """
    points = np.array([checked_model(model).noise_var]), np.array([model.n])
    solution = solve_equivalent(model, *points, model.check_target(target))
    if solution is None:
        raise AssumptionError(
            f"no deterministic equivalent holds for {model!r}; "
            'predict(model, "lmmse") gives the exact value or the average over matrices'
        )
    return solution.summary(model)


def iid(variances: ArrayLike, n: int, noise_var: float, **options: Any) -> Equivalent:
    """For n rows of independent entries with variance 1/n."""
    return _from_arrays(variances, matrices.IID(n, _size(variances)), noise_var, **options)


def variance_profile(
    variances: ArrayLike, profile: ArrayLike, noise_var: float, **options: Any
) -> Equivalent:
    """For independent entries with ``E|A_ki|² = profile[k, i]``."""
    return _from_arrays(variances, matrices.VarianceProfile(profile), noise_var, **options)


def kronecker(
    variances: ArrayLike, rows: ArrayLike, columns: ArrayLike, noise_var: float, **options: Any
) -> Equivalent:
    """For ``A = rows^½ A₀ columns^½`` with i.i.d. A₀."""
    return _from_arrays(variances, matrices.Correlated(rows, columns), noise_var, **options)


def general(
    variances: ArrayLike, covariances: ArrayLike, noise_var: float, **options: Any
) -> Equivalent:
    """For independent rows with ``E[rowᴴ row] = covariances[k]``."""
    return _from_arrays(variances, matrices.RowCovariances(covariances), noise_var, **options)


def right_invariant(
    variances: ArrayLike, singular_values: ArrayLike, noise_var: float, **options: Any
) -> Equivalent:
    """For the given singular values and Haar right vectors."""
    matrix = matrices.Spectrum(singular_values, _size(variances))
    return _from_arrays(variances, matrix, noise_var, **options)


def _size(variances: ArrayLike) -> int:
    return len(checks.array("variances", variances, [1]))


def _from_arrays(
    variances: ArrayLike,
    matrix: matrices.Matrix,
    noise_var: float,
    *,
    target: ArrayLike | None = None,
    **options: Any,
) -> Equivalent:
    model = Model(Gaussian(variances), matrix, noise_var=noise_var, **options)
    return equivalent(model, target=target)
