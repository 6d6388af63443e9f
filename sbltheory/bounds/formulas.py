"""Parameters, and what users write in terms of them: arrays, functions or SymPy expressions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks
from ..fields import Array
from ..symbolic_input import is_sympy, rationalised
from .derivatives import Slope, slope
from .factor import nonzero


@dataclass(frozen=True, eq=False)
class Point:
    """Named real parameters, and their values as doubles and as they were given."""

    keys: list[Any]
    values: Array
    given: list[Any]

    @classmethod
    def checked(cls, theta: Any) -> "Point":
        """From a number, a vector, or a dict whose keys are names or SymPy symbols."""
        given = np.array(list(theta.values()) if isinstance(theta, Mapping) else theta, object)
        try:
            numbers = given.astype(complex)
        except (TypeError, ValueError):
            raise ValueError(
                "theta must hold numbers: a vector, or a dict from names or symbols to values"
            ) from None
        if numbers.imag.any():
            raise ValueError("theta must be real; give a complex parameter as two real ones")
        values = np.atleast_1d(checks.array("theta", numbers.real, [0, 1]))
        names = [f"theta[{index}]" for index in range(len(values))]
        return cls(list(theta) if isinstance(theta, Mapping) else names, values, [*given.flat])

    @property
    def names(self) -> list[str]:
        return [str(key) for key in self.keys]


class Formula:
    """An array that depends on the parameters."""

    def __init__(self, name: str, source: Any, point: Point) -> None:
        self.name, self.source, self.point = name, source, point
        self.is_symbolic = is_sympy(source)
        self.is_constant = not (self.is_symbolic or callable(source))
        self.value = checks.array(name, self(point.values), [0, 1, 2])

    @cached_property
    def _compiled(self) -> Callable[[Array], Array]:
        import sympy

        entries = np.array(self.source, object)
        expressions = [rationalised(entry) for entry in entries.flat]
        by_name = {str(symbol): symbol for entry in expressions for symbol in entry.free_symbols}
        if missing := sorted(by_name.keys() - set(self.point.names)):
            raise ValueError(
                f"{self.name} holds the symbol {missing[0]}, which has no value; "
                "give theta as a dict from symbols to values"
            )
        symbols = [by_name.get(name, sympy.Dummy()) for name in self.point.names]
        function = sympy.lambdify(symbols, expressions, "mpmath", cse=True, docstring_limit=0)
        return lambda theta: np.array(function(*theta), object).reshape(entries.shape)

    def _atoms(self, *kinds: Any) -> list[Any]:
        import sympy

        entries = np.array(self.source, object).flat
        return [atom for entry in entries for atom in sympy.sympify(entry).atoms(*kinds)]

    @cached_property
    def _is_complex_expression(self) -> bool:
        import sympy

        constants = self._atoms(sympy.I, sympy.Pow)
        return any(x.is_number and x.is_extended_real is False for x in constants)

    @property
    def holds_floats(self) -> bool:
        """Whether its derivatives may hold constants that were rounded to doubles."""
        import sympy

        if not self.is_symbolic:
            return not self.is_constant
        return any(float(x) * 1024 % 1 for x in self._atoms(sympy.Float))

    def __call__(self, theta: Array) -> Array:
        """The value in double precision."""
        if not self.is_symbolic:
            return np.array(self.source if self.is_constant else self.source(theta.copy()))
        import mpmath

        with mpmath.workdps(30):
            values = self.precise(np.array([mpmath.mpf(value) for value in theta])).astype(complex)
        if self._is_complex_expression:
            return values
        return np.where(values.imag == 0, values.real, np.nan)

    def precise(self, theta: Array) -> Array:
        """The value for mpmath parameters. A function must pass :attr:`is_traceable` first."""
        from .multiprecision import Traced, entrywise, lift

        if self.is_symbolic:
            return lift(self._compiled(theta))
        return lift(self.value if self.is_constant else self.source(entrywise(Traced, theta)))

    @cached_property
    def is_traceable(self) -> bool:
        """Whether :meth:`precise` works, and agrees with double precision here and nearby."""
        if self.is_symbolic or self.is_constant:
            return True
        from .multiprecision import lift

        theta = self.point.values
        nearby = theta + 1e-3 * np.cos(np.arange(len(theta))) * nonzero(abs(theta))
        try:
            with np.errstate(all="ignore"):
                pairs = [
                    (self(at), self.precise(lift(at)).astype(complex)) for at in (theta, nearby)
                ]
            return all(abs(a - b).max() <= 1e-10 * abs(a).max() for a, b in pairs)
        except Exception:  # the user's code may reject such numbers in any way
            return False

    def slopes(self, theta: Array, size: Array | None = None) -> list[Slope]:
        """The derivative in each parameter. ``size`` is the scale of the entries."""
        centre = self(theta)
        if self.is_constant:
            return [Slope(np.zeros(centre.shape), np.zeros(centre.shape), 0.0)] * len(theta)
        size = nonzero(abs(centre)) if size is None else size
        found = []
        for index, name in enumerate(self.point.names):
            result = slope(self, theta, index, centre, size)
            if result is None:
                raise ValueError(
                    f"{self.name} is not defined on both sides of {name} = {theta[index]:g}, or "
                    "has a kink there; the bound does not apply on a boundary"
                )
            found.append(result)
        return found

    def scaled_slopes(self, theta: Array) -> list[Slope]:
        """:meth:`slopes` of a formula that may be near zero because its terms cancel."""
        rough = self.slopes(theta, np.ones(()) + abs(self.value))
        terms = sum(abs(found.value * value) for found, value in zip(rough, theta, strict=True))
        return self.slopes(theta, nonzero(abs(self(theta)) + terms))

    def jacobian(self, theta: Array) -> tuple[Array, float]:
        """One row per entry of a real formula, and the relative error of the worst entry."""
        if np.iscomplexobj(self.value):
            raise ValueError(f"{self.name} must be real; give real and imaginary parts apart")
        slopes = self.scaled_slopes(theta)
        values = np.array([np.ravel(found.value) for found in slopes]).T
        errors = np.array([np.ravel(abs(found.error)) for found in slopes]).T
        values[abs(values) <= 4 * errors] = 0
        return values, max(float(np.max(errors * (values != 0) / nonzero(abs(values)))), 1e-13)
