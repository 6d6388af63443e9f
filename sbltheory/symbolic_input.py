"""Recognising SymPy input without importing SymPy."""

from typing import Any

import numpy as np

from .fields import Array


def is_sympy(value: Any) -> bool:
    """Whether this is a SymPy matrix or expression, or a nested list that holds one."""
    if isinstance(value, list | tuple):
        return any(map(is_sympy, value))
    return hasattr(value, "free_symbols")


def rationalised(expression: Any) -> Any:
    """The expression with each float replaced by the fraction that it holds."""
    import sympy

    expression = sympy.sympify(expression)
    return expression.xreplace({x: sympy.Rational(x) for x in expression.atoms(sympy.Float)})


def split_exact(name: str, value: Any) -> tuple[Any, Array]:
    """A SymPy matrix of numbers, or None if it holds floats, and its values as doubles."""
    import sympy

    matrix = sympy.ImmutableMatrix(value)
    if matrix.free_symbols:
        raise ValueError(f"{name} holds symbols; substitute their values first")
    values = np.array(matrix.evalf(20), complex).reshape(matrix.shape)
    return None if matrix.has(sympy.Float) else matrix, values if values.imag.any() else values.real
