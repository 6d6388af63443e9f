"""The user's own matrix."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..covariance import Covariance
from ..fields import Array, Field, abs2
from ..symbolic_input import is_sympy, split_exact
from .base import Matrix


class Fixed(Matrix):
    """One matrix, used as given. ``Model`` wraps an array in this by itself."""

    def __init__(self, array: ArrayLike) -> None:
        self.exact: Any = None
        """A SymPy matrix without floats, kept for exact ranks."""
        if is_sympy(array):
            self.exact, array = split_exact("matrix", array)
        self.array = checks.array("matrix", array, [2])
        checks.matrix_scale("matrix", self.array)
        self.is_complex = np.iscomplexobj(self.array)
        super().__init__(*self.array.shape)

    def sample(self, rng: np.random.Generator, field: Field) -> Array:
        return self.array

    def entry_variances(self) -> Array:
        return abs2(self.array)

    def signal_energy(self, prior: Covariance) -> float:
        if prior.is_diagonal:
            return prior.trace_with(np.einsum("ij,ij->j", self.array.conj(), self.array).real)
        return float(abs2(prior.after(self.array)).sum())

    def __repr__(self) -> str:
        return f"a given {self.n} by {self.m} matrix"
