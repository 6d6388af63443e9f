"""The measurement problem ``y = g(A x + v)``, described once for theory and simulation alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .covariance import WHITE, Covariance, Outer
from .fields import KAPPA, Array, Field, abs2, normal
from .matrices import Fixed, KroneckerProduct, Matrix
from .outputs import Output
from .priors import Prior

# Beyond this, the noise variance leaves the range in which its products stay finite.
MAX_SNR_DB = 600
MAX_SNAPSHOTS = 100_000


@dataclass(frozen=True, eq=False)
class Draw:
    """One realisation. With several snapshots, x and y have one column for each."""

    A: Any
    """An array, or the model's ``KroneckerProduct``, which ``numpy.asarray`` forms."""
    x: Array
    y: Array

    def __repr__(self) -> str:
        return f"Draw(A {self.A.shape}, x {self.x.shape}, y {self.y.shape})"


class Model:
    """A prior for x, an n by m matrix or a family of them, and Gaussian noise.

    Parameters
    ----------
    prior
        From :mod:`sbltheory.priors`.
    matrix
        A family from :mod:`sbltheory.matrices`, or an array, which is used as given.
    noise_var, snr_db, noise_cov
        Give one. SNR is ``E‖Ax‖² / (n noise_var)``. ``noise_cov`` is n by n, or its diagonal;
        ``noise_var`` is then its mean diagonal entry, and a sweep scales the whole matrix.
    output
        From :mod:`sbltheory.outputs`; by default y is ``A x + v`` itself.
    snapshots
        Columns of x and y that share the matrix and, for a sparse prior, the support.
    field
        ``"real"`` or ``"complex"``; by default complex only if one of the arguments is.

    Examples
    --------
    >>> from sbltheory import matrices, priors
    >>> model = Model(priors.Sparse(10), matrices.IID(100, 200), snr_db=20)
    >>> model
    Model(Sparse(k=10, variances=1), IID(100 by 200), snr_db=20, real)
    >>> round(model.noise_var, 12), model.sample(seed=0).y.shape
    (0.001, (100,))
    """

    def __init__(
        self,
        prior: Prior,
        matrix: Matrix | ArrayLike,
        *,
        noise_var: float | None = None,
        snr_db: float | None = None,
        noise_cov: ArrayLike | None = None,
        output: Output | None = None,
        snapshots: int = 1,
        field: Field | None = None,
    ) -> None:
        if not isinstance(prior, Prior):
            raise ValueError(
                f"prior must come from sbltheory.priors, such as priors.Gaussian(variances); "
                f"got {type(prior).__name__}"
            )
        self.matrix = matrix if isinstance(matrix, Matrix) else Fixed(matrix)
        self.n, self.m = self.matrix.n, self.matrix.m
        self.prior = prior.for_size(self.m)
        checks.moderate("the largest variance", self.prior.variances.max(), 140)
        self.snapshots = checks.count("snapshots", snapshots, most=MAX_SNAPSHOTS)

        if not isinstance(output, Output | None):
            raise ValueError(f"output must come from sbltheory.outputs, got {output!r}")
        if output is not None and noise_cov is not None:
            raise ValueError("noise_cov cannot be used with an output; give noise_var or snr_db")
        self.given_output = output

        noise = {"noise_var": noise_var, "snr_db": snr_db, "noise_cov": noise_cov}
        given = [name for name, value in noise.items() if value is not None]
        if len(given) != 1:
            got = " and ".join(given) or "none"
            raise ValueError(f"give exactly one of noise_var, snr_db and noise_cov; got {got}")
        self.holds_snr = snr_db is not None
        self.noise_shape = WHITE
        """The noise covariance divided by ``noise_var``."""
        if snr_db is not None:
            self.snr_db = checks.number("snr_db", snr_db)
            self.noise_var = float(self.noise_at(np.array(self.snr_db), self.n))
        elif noise_var is not None:
            self.noise_var = float(checks.non_negative("noise_var", noise_var, [0]))
        else:
            self.noise_var, self.noise_shape = split_noise_covariance(noise_cov, self.n)

        self.field = choose_field(
            field,
            matrix=self.matrix.is_complex,
            prior=self.prior.is_complex,
            noise_cov=self.noise_shape.is_complex,
        )

    @cached_property
    def signal_energy(self) -> float:
        """``E‖A x‖²`` per snapshot."""
        return sum(map(self.matrix.signal_energy, self._second_moments()))

    def _second_moments(self) -> list[Covariance]:
        """The terms of ``E[x xᴴ]``."""
        prior = self.prior
        return [prior.covariance, Outer(prior.mean)] if prior.unit_mean else [prior.covariance]

    @property
    def output(self) -> Output | None:
        """The output, with any automatic gain set for this model."""
        return self.output_at(self.noise_var)

    def output_at(self, noise_var: float) -> Output | None:
        """The same, at another noise level."""
        if self.given_output is None:
            return None
        return self.given_output.for_power(self.signal_energy / self.n + noise_var, self.field)

    @cached_property
    def snr_db(self) -> float:
        """``E‖A x‖² / (n noise_var)`` in decibels."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(10 * np.log10(np.float64(self.signal_energy) / (self.n * self.noise_var)))

    def noise_at(self, snr_db: Array, n: Array | int) -> Array:
        """The noise variance that gives this SNR with n rows."""
        if np.abs(snr_db).max() > MAX_SNR_DB:
            raise ValueError(f"snr_db must be within ±{MAX_SNR_DB}; for no noise, use noise_var=0")
        if not self.signal_energy > 0:
            raise ValueError("snr_db has no meaning here, because A x is zero; give noise_var")
        return self.signal_energy / n * 10 ** (-snr_db / 10)

    def replace(self, **changes: Any) -> "Model":
        """A copy with other arguments. Coloured noise keeps its shape at a new level."""
        level = {"snr_db": self.snr_db} if self.holds_snr else {"noise_var": self.noise_var}
        if changes.keys() & {"noise_var", "snr_db", "noise_cov"}:
            level = {}
        kept = {"prior": self.prior, "matrix": self.matrix, "snapshots": self.snapshots}
        model = Model(
            **{**kept, "output": self.given_output, "field": self.field, **level, **changes}
        )
        if "noise_cov" not in changes and self.noise_shape is not WHITE:
            if model.n != self.n:
                raise ValueError(f"n cannot be varied, because noise_cov has {self.n} rows")
            model.noise_shape = self.noise_shape
        return model

    def check_target(self, target: ArrayLike | None) -> Array | None:
        """The matrix B of an error on ``B x``, checked against this model."""
        if target is None:
            return None
        target = target.array if isinstance(target, KroneckerProduct) else target
        matrix = np.atleast_2d(checks.array("target", target, [1, 2]))
        if matrix.shape[1] != self.m:
            hint = "; its transpose would fit" if len(matrix) == self.m else ""
            raise ValueError(f"target has shape {matrix.shape}, but needs {self.m} columns{hint}")
        if not self.power(matrix):
            raise ValueError("target @ x is always zero, so it has no relative error")
        return matrix

    def power(self, target: Array | None = None) -> float:
        """The mean of ``E|·|²`` over the entries of x, or of ``target @ x``."""
        if target is None:
            return sum(float(term.diagonal.mean()) for term in self._second_moments())
        return sum(float(abs2(term.after(target)).sum()) for term in self._second_moments()) / len(
            target
        )

    def sample_matrix(self, rng: np.random.Generator) -> Array:
        """Draw A."""
        checks.dense_size("matrix", (self.n, self.m))
        draw = self.matrix.sample if self.given_output is None else self.matrix.sample_mixed
        return draw(rng, self.field)

    def sample_parts(self, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draw A, x and the noise for ``noise_var = 1``; the last two with a snapshot axis."""
        return self.sample_matrix(rng), *self._sample_signal_and_noise(rng)

    def _sample_signal_and_noise(self, rng: np.random.Generator) -> tuple[Array, Array]:
        checks.dense_size("the snapshots", (max(self.n, self.m), self.snapshots))
        x = self.prior.sample(rng, (self.m, self.snapshots), self.field)
        return x, self.noise_shape.colour(normal(rng, (self.n, self.snapshots), self.field))

    def observe(
        self, clean: Array, unit_noise: Array, noise_var: float, rng: np.random.Generator
    ) -> Array:
        """y, from ``A x`` and the noise that :meth:`sample_parts` drew."""
        noisy, output = clean + np.sqrt(noise_var) * unit_noise, self.output_at(noise_var)
        return noisy if output is None else output.apply(noisy, rng, self.field)

    def sample(self, seed: int | np.random.Generator = 0) -> Draw:
        """Draw A, x and y."""
        rng = (
            seed
            if isinstance(seed, np.random.Generator)
            else np.random.default_rng(checks.seed(seed))
        )
        A = self.matrix if isinstance(self.matrix, KroneckerProduct) else self.sample_matrix(rng)
        x, unit_noise = self._sample_signal_and_noise(rng)
        y = self.observe(A @ x, unit_noise, self.noise_var, rng)
        return Draw(A, x, y) if self.snapshots > 1 else Draw(A, x[:, 0], y[:, 0])

    def description(self) -> dict[str, str]:
        """A few words for each part of the model."""
        noise = f"snr_db={self.snr_db:g}" if self.holds_snr else f"noise_var={self.noise_var:g}"
        parts = {"prior": repr(self.prior), "matrix": repr(self.matrix), "noise": noise}
        if not self.noise_shape.is_flat:
            parts["noise_shape"] = "coloured noise"
        if self.given_output is not None:
            parts["output"] = repr(self.given_output)
        if self.snapshots > 1:
            parts["snapshots"] = f"snapshots={self.snapshots}"
        return parts | {"field": self.field}

    def __repr__(self) -> str:
        return f"Model({', '.join(self.description().values())})"


def split_noise_covariance(noise_cov: Any, n: int) -> tuple[float, Covariance]:
    """The mean noise variance, and the covariance divided by it."""
    covariance = Covariance.checked("noise_cov", noise_cov)
    if len(covariance.values) != n:
        raise ValueError(f"noise_cov has shape {np.shape(noise_cov)}, but the matrix has {n} rows")
    noise_var = float(covariance.diagonal.mean())
    shape = Covariance(covariance.values / noise_var)
    if not shape.eigenvalues.all():
        raise ValueError("noise_cov must be positive definite, but it is singular")
    return noise_var, shape


def choose_field(field: Field | None, **is_complex: bool) -> Field:
    """The field that was asked for, or the smallest one that holds all the named arguments."""
    complex_parts = [name for name, flag in is_complex.items() if flag]
    if field is None:
        return "complex" if complex_parts else "real"
    if checks.choice("field", field, KAPPA) == "real" and complex_parts:
        raise ValueError(f'field is "real", but {complex_parts[0]} is complex')
    return field


def checked_model(model: Any, name: str = "model") -> Model:
    """The argument, which must be a model."""
    if not isinstance(model, Model):
        raise ValueError(f"{name} must be a sbltheory.Model, got {type(model).__name__}")
    return model
