"""Recognising SymPy input without importing SymPy."""

from typing import Any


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
