"""Ranks for a SymPy matrix: in fractions if its entries are rational, otherwise in mpmath."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..bounds import outer_products
from ..bounds.factor import Form
from ..bounds.multiprecision import RANK_DIGITS, converged_form, entrywise, lift, product
from ..fields import Array

# From the real and imaginary parts of a matrix, the effect of each unknown as a real column.
Effects = Callable[[Array, Array], Array]


def exact_structure(matrix: Any, with_noise: bool) -> tuple[Form, str]:
    """For the variances and perhaps the noise, with a sentence on how the rank was found."""

    def effects(real: Array, imag: Array) -> Array:
        k, j = np.triu_indices(len(real))
        even, odd = real[k] * real[j] + imag[k] * imag[j], imag[k] * real[j] - real[k] * imag[j]
        rows = np.vstack([even, odd])
        return np.column_stack([rows, np.append(k == j, 0 * k)]) if with_noise else rows

    def gram() -> Array:
        last = lift(np.eye(matrix.shape[0])) if with_noise else None
        return outer_products.precise_gram(lift(matrix), last)

    return _settled(matrix, effects, gram)


def exact_signal_structure(matrix: Any, is_complex: bool) -> tuple[Form, str]:
    """The same for a fixed x."""

    def effects(real: Array, imag: Array) -> Array:
        return np.block([[real, -imag], [imag, real]]) if is_complex else real

    def gram() -> Array:
        A = lift(matrix)
        rows = effects(entrywise(lambda x: x.real, A), entrywise(lambda x: x.imag, A))
        return product(rows.T, rows)

    return _settled(matrix, effects, gram)


def _settled(matrix: Any, effects: Effects, gram: Callable[[], Array]) -> tuple[Form, str]:
    from sympy import QQ
    from sympy.polys.matrices import DomainMatrix

    outer_products.require_exact_size(matrix)
    parts = matrix.as_real_imag()
    if not all(entry.is_Rational for part in parts for entry in part):
        how = f"The entries are exact, and the rank was checked to {RANK_DIGITS} digits."
        return converged_form(gram), how
    rows = entrywise(QQ.convert, effects(*(entrywise(QQ.convert, part) for part in parts)))
    nullity = rows.shape[1] - DomainMatrix(rows.tolist(), rows.shape, QQ).rank()
    return converged_form(gram, nullity=nullity), "The rank is exact."
