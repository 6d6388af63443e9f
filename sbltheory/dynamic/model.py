"""The tracking problem ``y_t = A_t x_t + v_t``, described once for theory and simulation alike."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..fields import Array, Field, abs2, normal
from ..matrices import IID, Correlated, Fixed, Matrix
from ..matrices.independent_rows import IndependentRows
from ..model import Draw, Model, choose_field
from ..priors import BernoulliGaussian, Gaussian, Prior
from .autocorrelation import Autocorrelation

MAX_STEPS = 10**9


class Record(Matrix):
    """The user's own matrix for every step."""

    def __init__(self, array: ArrayLike) -> None:
        self.array = checks.array("matrix", array, [3])
        self.is_complex = np.iscomplexobj(self.array)
        super().__init__(*self.array.shape[1:])

    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        return self.array[rng.integers(len(self.array))]

    def signal_energy(self, prior: Covariance) -> float:
        return float(abs2(prior.after(self.array)).sum()) / len(self.array)

    def __repr__(self) -> str:
        return f"{len(self.array)} given {self.n} by {self.m} matrices"


class DynamicModel:
    """A stationary signal ``x_t = correlation x_{t−1} + w_t``, measured at every step.

    Parameters
    ----------
    prior
        The law of each x_t: ``Gaussian``, or ``BernoulliGaussian`` or ``Sparse``, whose support
        stays the same over time.
    matrix
        A family, an n by m array, or a (T, n, m) array with one matrix per step.
    correlation
        One number or one per component, real or complex, at most 1 in magnitude. A
        :class:`Jakes` or another :class:`Autocorrelation` replaces the AR(1) process.
    noise_var, snr_db, field
        As for :class:`~sbltheory.Model`. The SNR is that of one step.
    matrix_correlation
        Of a family's entries from step to step: 1 is a constant matrix, and 0 a fresh one at every
        step. Values in between are for families with Gaussian entries.

    Examples
    --------
    >>> from sbltheory import matrices, priors
    >>> model = DynamicModel(
    ...     priors.Sparse(3), matrices.IID(4, 8), correlation=0.9, snr_db=20, matrix_correlation=0
    ... )
    >>> draw = model.sample(steps=50)
    >>> draw.A.shape, draw.x.shape, draw.y.shape
    ((50, 4, 8), (50, 8), (50, 4))
    """

    def __init__(
        self,
        prior: Prior,
        matrix: Matrix | ArrayLike,
        *,
        correlation: ArrayLike | Autocorrelation,
        noise_var: float | None = None,
        snr_db: float | None = None,
        matrix_correlation: float = 1.0,
        field: Field | None = None,
    ) -> None:
        if (noise_var is None) == (snr_db is None):
            raise ValueError("give exactly one of noise_var and snr_db")
        if isinstance(prior, Prior) and not isinstance(prior, Gaussian | BernoulliGaussian):
            raise ValueError(
                f"prior must be Gaussian, BernoulliGaussian or Sparse, since an AR(1) process does "
                f"not keep the law {prior!r}"
            )
        if isinstance(matrix, list | tuple):
            matrix = checks.array("matrix", matrix, [2, 3])
        if not isinstance(matrix, Matrix) and getattr(matrix, "ndim", 2) == 3:
            matrix = Record(matrix)
        self.autocorrelation = correlation if isinstance(correlation, Autocorrelation) else None
        lag_one = self.autocorrelation.lag_one if self.autocorrelation else correlation
        values = checks.array("correlation", lag_one, [0, 1])
        is_complex = np.iscomplexobj(values)
        if field is not None or is_complex:
            field = choose_field(field, correlation=is_complex)

        self.static = Model(prior, matrix, noise_var=noise_var, snr_db=snr_db, field=field)
        """The problem of one step alone."""
        step = self.static
        self.prior, self.matrix, self.n, self.m = step.prior, step.matrix, step.n, step.m
        self.field, self.noise_var, self.holds_snr = step.field, step.noise_var, step.holds_snr
        self.correlation = checked_correlation(values, self.m, self.prior.covariance)
        """One per component; for another autocorrelation, its value at lag 1."""
        self.matrix_correlation = _checked_matrix_correlation(matrix_correlation, self.matrix)
        self.steps = len(self.matrix.array) if isinstance(self.matrix, Record) else None
        """The number of matrices, if one was given for each step."""
        self.is_constant = self.steps is None and self.matrix_correlation == 1

    @property
    def snr_db(self) -> float:
        """``E‖A x‖² / (n noise_var)`` in decibels."""
        return self.static.snr_db

    @property
    def innovation_var(self) -> Array:
        """The variance of each w_t, where the component is active."""
        return self.prior.variances * np.maximum(1 - abs2(self.correlation), 0)

    def power(self, target: Array | None = None) -> float:
        """The mean of ``E|·|²`` over the entries of x_t, or of ``target @ x_t``."""
        return self.static.power(target)

    def replace(self, **changes: Any) -> "DynamicModel":
        """A copy with other arguments."""
        level = {"snr_db": self.snr_db} if self.holds_snr else {"noise_var": self.noise_var}
        kept: dict[str, Any] = {
            "prior": self.prior,
            "matrix": self.matrix,
            "correlation": self.autocorrelation or self.correlation,
            "matrix_correlation": self.matrix_correlation,
            "field": self.field,
        }
        kept |= {} if changes.keys() & _LEVELS else level
        return DynamicModel(**kept | changes)

    def check_steps(self, steps: Any) -> int | None:
        """A number of steps that this model has matrices for; None stands for no end."""
        if steps is None:
            return self.steps
        count = checks.count("steps", steps, most=MAX_STEPS)
        if self.steps is not None and count > self.steps:
            raise ValueError(f"steps is {count}, but the model has {self.steps} matrices")
        return count

    def sample_matrices(self, rng: np.random.Generator, steps: int) -> Array:
        """Draw A: n by m if it is constant, and otherwise (steps, n, m)."""
        if isinstance(self.matrix, Record):
            return self.matrix.array[:steps]
        if self.is_constant:
            return self.static.sample_matrix(rng)
        checks.dense_size("the matrices", (steps, self.n, self.m))
        fresh = np.array([self.matrix.sample(rng, self.field) for _ in range(steps)])
        fresh[1:] *= np.sqrt(1 - self.matrix_correlation**2)
        return _accumulated(fresh, np.array(self.matrix_correlation))

    def sample_signal(self, rng: np.random.Generator, steps: int) -> Array:
        """Draw x, with shape (steps, m)."""
        checks.dense_size("the signal", (steps, max(self.m, self.n)))
        covariance = self.prior.covariance
        if isinstance(self.prior, BernoulliGaussian):
            covariance = Covariance(self.prior.variances * self.prior.sample_support(rng, self.m))
        if self.autocorrelation:
            root = self.autocorrelation.root(steps)
            return root @ covariance.colour(normal(rng, (self.m, root.shape[1]), self.field)).T
        white = normal(rng, (self.m, steps), self.field)
        x = innovation_of(covariance, self.correlation).colour(white).T.copy()
        x[0] = covariance.colour(white[:, :1])[:, 0]
        return _accumulated(x, self.correlation)

    def sample(self, seed: int | np.random.Generator = 0, *, steps: int | None = None) -> Draw:
        """Draw A, x and y, with time first. By default there are 100 steps, or one per matrix."""
        count = self.check_steps(steps) or 100
        is_stream = isinstance(seed, np.random.Generator)
        rng = np.random.default_rng(seed if is_stream else checks.seed(seed))
        A, x = self.sample_matrices(rng, count), self.sample_signal(rng, count)
        noise = np.sqrt(self.noise_var) * normal(rng, (count, self.n), self.field)
        return Draw(A, x, measured(A, x) + noise)

    def description(self) -> dict[str, str]:
        """A few words for each part of the model."""
        parts, f = self.static.description(), self.correlation
        words = f"correlation={f[0]:g}"
        if (f != f[0]).any():
            words = f"|correlation| from {abs(f).min():.3g} to {abs(f).max():.3g}"
        parts["correlation"] = repr(self.autocorrelation) if self.autocorrelation else words
        if self.matrix_correlation != 1:
            parts["matrix_correlation"] = f"matrix_correlation={self.matrix_correlation:g}"
        parts["field"] = parts.pop("field")
        return parts

    def __repr__(self) -> str:
        return f"DynamicModel({', '.join(self.description().values())})"


AnyModel = Model | DynamicModel
_LEVELS = {"noise_var", "snr_db"}


def one_step(model: AnyModel) -> Model:
    """A static model itself, or one step of a dynamic one."""
    return model.static if isinstance(model, DynamicModel) else model


def measured(A: Array, x: Array) -> Array:
    """``A_t x_t`` for each step."""
    return x @ A.T if A.ndim == 2 else (A @ x[..., None])[..., 0]


def innovation_of(stationary: Covariance, correlation: Array) -> Covariance:
    """What must be added at each step to keep the covariance stationary."""
    if stationary.is_diagonal:
        return Covariance(stationary.values * np.maximum(1 - abs2(correlation), 0))
    shares = 1 - np.outer(correlation, correlation.conj())
    shares[abs(shares) < 4 * np.finfo(float).eps] = 0
    return Covariance(stationary.values * shares)


def _accumulated(values: Array, correlation: Array) -> Array:
    for t in range(1, len(values) if correlation.any() else 0):
        values[t] += correlation * values[t - 1]
    return values


def checked_correlation(values: Array, m: int, covariance: Covariance | None) -> Array:
    """One per component, such that a stationary process has them with this covariance."""
    if values.size not in (1, m):
        raise ValueError(f"correlation has {values.size} values, but the matrix has {m} columns")
    if abs(values).max() > 1 + 1e-12:
        raise ValueError(f"correlation must be at most 1 in magnitude, got {abs(values).max():g}")
    f = np.broadcast_to(values / np.maximum(abs(values), 1), m)
    if covariance is not None and not covariance.is_diagonal and (f != f[0]).any():
        try:
            Covariance.checked("", covariance.values * (1 - np.outer(f, f.conj())), [2])
        except ValueError:
            raise ValueError(
                "no stationary AR(1) process has this prior covariance and these correlations"
            ) from None
    return f


def _checked_matrix_correlation(value: float, matrix: Matrix) -> float:
    share = checks.number("matrix_correlation", value)
    if not 0 <= share <= 1:
        raise ValueError(f"matrix_correlation must be from 0 to 1, got {share:g}")
    if share != 1 and isinstance(matrix, Fixed | Record):
        raise ValueError(
            "matrix_correlation is for a family; to vary your own matrix, give a (T, n, m) array"
        )
    if 0 < share < 1 and not isinstance(matrix, IID | Correlated | IndependentRows):
        raise ValueError(
            f"matrix_correlation must be 0 or 1 for {matrix!r}, whose entries are not Gaussian"
        )
    return share
