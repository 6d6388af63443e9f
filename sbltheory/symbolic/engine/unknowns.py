"""Arrays of symbols, real or complex, and linear algebra on them.

A complex symbol and its conjugate are two independent symbols, so derivatives are Wirtinger's.
"""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy
from numpy.typing import ArrayLike

from ...fields import Field
from .ratio import Ratio


class Shape(NamedTuple):
    kind: Literal["real", "general", "hermitian"]
    size: tuple[int, ...]


def real(*size: int) -> Shape:
    return Shape("real", size)


def general(*size: int) -> Shape:
    """Entries that are complex if the data are."""
    return Shape("general", size)


def hermitian(size: int) -> Shape:
    return Shape("hermitian", (size, size))


class Unknowns:
    """The symbols of one derivation. ``arrays`` holds them by name."""

    def __init__(self, field: Field, shapes: Mapping[str, Shape]) -> None:
        self.shapes = shapes
        # Each symbol is an entry of a named array, or that entry's conjugate.
        self._entries = [
            (name, index, is_conjugate)
            for name, (kind, size) in shapes.items()
            for index in np.ndindex(size)
            if kind != "hermitian" or index[0] <= index[1]
            for is_conjugate in (False, True)
            if not is_conjugate or (field == "complex" and _can_be_complex(kind, index))
        ]
        ring, *symbols = sympy.ring([_symbol(*entry) for entry in self._entries], sympy.ZZ)
        places = {entry: k for k, entry in enumerate(self._entries)}
        self._swap = itemgetter(*(places.get((n, i, not c), k) for (n, i, c), k in places.items()))
        self.kappa = Ratio.of(ring.one) / (1 if field == "complex" else 2)
        self.arrays: dict[str, Any] = {}
        for name, (_, size) in shapes.items():
            array = np.empty(size, object)
            for index in np.ndindex(size):
                if (name, index, False) in places:
                    array[index] = Ratio.of(symbols[places[name, index, False]])
                else:
                    array[index] = self.conj(array[index[::-1]])
            self.arrays[name] = array[()]

    def conj(self, value: Any) -> Any:
        def swapped(f: Any) -> Any:
            return f.new({self._swap(term): c for term, c in f.items()})

        return np.frompyfunc(lambda x: x.mapped(swapped) if isinstance(x, Ratio) else x, 1, 1)(
            value
        )

    def adjoint(self, value: Any) -> Any:
        return self.conj(np.transpose(value))

    def point(self, values: Mapping[str, ArrayLike]) -> list[complex]:
        """One number per symbol; NaN for those of arrays that are not given."""
        arrays = {name: np.asarray(value, complex) for name, value in values.items()}
        for name, array in arrays.items():
            if name not in self.shapes:
                raise ValueError(f"no symbol is named {name!r}; they are {', '.join(self.shapes)}")
            kind, size = self.shapes[name]
            if array.shape != size or not np.isfinite(array).all():
                raise ValueError(f"{name} must be finite with shape {size}, got {values[name]!r}")
            rounding = 1e-10 * np.abs(array).max()
            is_real = not any(n == name and is_conjugate for n, _, is_conjugate in self._entries)
            if is_real and np.abs(array.imag).max() > rounding:
                raise ValueError(f"{name} is real in this derivation, got complex values")
            if kind == "hermitian" and np.abs(array - array.conj().T).max() > rounding:
                raise ValueError(f"{name} must be Hermitian")
        return [
            complex(arrays[name][index].conj() if is_conjugate else arrays[name][index])
            if name in arrays
            else complex(np.nan)
            for name, index, is_conjugate in self._entries
        ]


def _can_be_complex(kind: str, index: tuple[int, ...]) -> bool:
    return kind == "general" or (kind == "hermitian" and index[0] != index[1])


def _symbol(name: str, index: tuple[int, ...], is_conjugate: bool) -> sympy.Symbol:
    base, _, subscript = name.partition("_")
    subscript += "".join(str(k + 1) for k in index)
    return sympy.Symbol(base + "bar" * is_conjugate + (subscript and f"_{subscript}"))


def _minor(matrix: Any, row: int, column: int) -> Any:
    return (-1) ** (row + column) * det(np.delete(np.delete(matrix, row, 0), column, 1))


def det(matrix: Any) -> Any:
    return sum(x * _minor(matrix, 0, k) for k, x in enumerate(matrix[0])) if len(matrix) else 1


def inv(matrix: Any) -> Any:
    """By cofactors, which leaves the determinant as the only new denominator."""
    places = range(len(matrix))
    return np.array([[_minor(matrix, j, i) for j in places] for i in places]) * (1 / det(matrix))
