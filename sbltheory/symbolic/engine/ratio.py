"""Exact rational functions whose denominators stay factored.

SymPy's own fractions take a polynomial GCD after every operation, which dominates with dozens of
symbols. Deciding whether a difference is zero needs none: its numerator is zero or it is not.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from sympy.polys.rings import PolyElement


@dataclass(frozen=True, eq=False)
class Ratio:
    """``numerator / Π factor**power``, over the integers."""

    numerator: PolyElement
    factors: Counter[PolyElement]

    @classmethod
    def of(cls, polynomial: PolyElement) -> "Ratio":
        return cls(polynomial, Counter())

    def __bool__(self) -> bool:
        return bool(self.numerator)

    def _lift(self, other: "Ratio | int") -> "Ratio":
        return other if isinstance(other, Ratio) else Ratio.of(self.numerator.ring(other))

    def _over(self, factors: Counter[PolyElement]) -> PolyElement:
        missing = [factor**power for factor, power in (factors - self.factors).items()]
        return self.numerator * math.prod(missing) if missing else self.numerator

    def __add__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = self._lift(other)
        if not (self and other):
            return self or other
        factors = self.factors | other.factors
        return Ratio(self._over(factors) + other._over(factors), factors)

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        other = self._lift(other)
        return Ratio(self.numerator * other.numerator, self.factors + other.factors)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Ratio":
        return Ratio(-self.numerator, self.factors)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        if isinstance(other, np.ndarray):
            return NotImplemented
        return self * self._lift(other).reciprocal()

    def __rtruediv__(self, other: Any) -> Any:
        return self.reciprocal() * other

    def __pow__(self, power: int) -> Any:
        base = self if power >= 0 else self.reciprocal()
        return math.prod([base] * abs(power), start=self._lift(1))

    def reduced(self) -> "Ratio":
        """Without the factors that divide the numerator."""
        numerator, factors = self.numerator, self.factors.copy()
        for factor in factors:
            while factors[factor]:
                quotient, remainder = divmod(numerator, factor)
                if remainder:
                    break
                numerator = quotient
                factors[factor] -= 1
        return Ratio(numerator, +factors)

    def reciprocal(self) -> "Ratio":
        if not self:
            raise ZeroDivisionError("a rational function that is zero has no reciprocal")
        reduced, ring = self.reduced(), self.numerator.ring
        # Equal factors must look equal, so signs, integers and single symbols are split off.
        common = tuple(map(min, zip(*reduced.numerator, strict=True)))
        content, rest = reduced.numerator.quo_term((common, 1)).primitive()
        sign = 1 if rest.LC > 0 else -1
        factors = Counter(dict(zip(ring.gens, common, strict=True)))
        factors.update(factor for factor in (ring(content), sign * rest) if factor != 1)
        denominator = self._lift(sign)._over(reduced.factors)
        return Ratio(denominator, +factors)

    def mapped(self, substitute: Callable[[PolyElement], PolyElement]) -> "Ratio":
        """The image under a substitution of symbols."""
        image = Ratio.of(substitute(self.numerator))
        for factor, power in self.factors.items():
            image *= Ratio.of(substitute(factor)) ** -power
        return image

    def at_zero(self, symbols: Sequence["Ratio"]) -> "Ratio":
        places = [symbol.index for symbol in symbols]
        return self.mapped(
            lambda f: f.new({term: c for term, c in f.items() if not any(term[k] for k in places)})
        )

    def diff(self, symbol: "Ratio", *, at_zero: bool = False) -> "Ratio":
        """The derivative, or its value where the symbol is 0, which is much cheaper."""

        def there(ratio: Ratio) -> Ratio:
            return ratio.at_zero([symbol]) if at_zero else ratio

        total = there(Ratio(self.numerator.diff(symbol.index), self.factors))
        for factor, power in self.factors.items():
            if slope := factor.diff(symbol.index):
                total -= there(self) * there(Ratio(power * slope, Counter([factor])))
        return total

    @property
    def index(self) -> int:
        """The place of this lone symbol among all."""
        return int(self.numerator.ring.index(self.numerator))

    def evaluate(self, point: Sequence[complex]) -> complex:
        """The value for one number per symbol."""

        def value(f: PolyElement) -> complex:
            return sum(
                int(c) * math.prod(x**k for x, k in zip(point, term, strict=True) if k)
                for term, c in f.items()
            )

        denominator = math.prod(value(f) ** power for f, power in self.factors.items())
        return value(self.numerator) / denominator

    def as_expr(self) -> sympy.Expr:
        factors = (f.as_expr() ** -power for f, power in self.factors.items())
        return sympy.Mul(self.numerator.as_expr(), *factors)
