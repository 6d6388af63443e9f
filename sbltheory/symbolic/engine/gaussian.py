"""Densities, their derivatives and their integrals. Nothing here knows a closed form."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from .ratio import Ratio
from .unknowns import Unknowns, det, inv


@dataclass(frozen=True)
class LogDensity:
    """``exponent − kappa ln determinant``, up to a constant."""

    exponent: Ratio
    determinant: Ratio
    kappa: Ratio

    def __add__(self, other: "LogDensity") -> "LogDensity":
        determinant = self.determinant * other.determinant
        return LogDensity(self.exponent + other.exponent, determinant, self.kappa)

    def diff(self, symbol: Ratio, *, at_zero: bool = False) -> Ratio:
        determinant = self.determinant.at_zero([symbol] if at_zero else [])
        growth = self.determinant.diff(symbol, at_zero=at_zero) / determinant
        return self.exponent.diff(symbol, at_zero=at_zero) - self.kappa * growth


class Gaussians(Unknowns):
    """Gaussian calculus on a set of symbols. Complex vectors are circular."""

    def exponent(self, error: Any, precision: Any) -> Ratio:
        """The part of a log-density that depends on the point."""
        error = np.atleast_1d(error)
        return -self.kappa * (self.conj(error) @ _square(precision, len(error)) @ error)

    def log_density(self, error: Any, cov: Any) -> LogDensity:
        cov = _square(cov, np.size(error))
        return LogDensity(self.exponent(error, inv(cov)), det(cov), self.kappa)

    def natural(self, exponent: Ratio, x: Any) -> tuple[Any, Any]:
        """The precision J and the pull h = J mean of a log-density that is quadratic in x."""
        x = np.atleast_1d(x)
        slopes = [exponent.diff(conjugate) for conjugate in self.conj(x)]
        precision = np.array([[-slope.diff(symbol) for symbol in x] for slope in slopes])
        if any(entry.diff(z) for entry in precision.flat for z in [*x, *self.conj(x)]):
            raise ValueError("the exponent is not quadratic")
        return precision, np.array([slope.at_zero([*x, *self.conj(x)]) for slope in slopes])

    def scalar_natural(self, exponent: Ratio, x: Ratio) -> tuple[Ratio, Ratio]:
        precision, pull = self.natural(exponent, x)
        return precision.item(), pull.item()

    def moments(self, exponent: Ratio, x: Any) -> tuple[Any, Any]:
        """The mean and the covariance of that density."""
        precision, pull = self.natural(exponent, x)
        cov = inv(precision)
        return cov @ pull, cov

    def integrate(self, exponent: Ratio, x: Any) -> Ratio:
        """``ln ∫ exp(exponent) dx`` by completing the square, less the term ``−κ ln det J``."""
        x = np.atleast_1d(x)
        precision, pull = self.natural(exponent, x)
        return exponent.at_zero([*x, *self.conj(x)]) - self.exponent(pull, inv(precision))

    def expect(self, value: Ratio, x: Any, cov: Any, mean: Any = 0) -> Ratio:
        """The mean of a polynomial in ``x ~ N(mean, cov)``, by Gaussian integration by parts."""
        x = np.atleast_1d(x)
        cov, mean = _square(cov, len(x)), np.broadcast_to(mean, len(x))
        means, pairs = {}, {}
        for i, (symbol, conjugate) in enumerate(zip(x, self.conj(x), strict=True)):
            means[symbol.index], means[conjugate.index] = mean[i], self.conj(mean[i])
            for j, other in enumerate(x):
                pairs[other.index, conjugate.index] = cov[j, i]
                pairs[conjugate.index, other.index] = cov[j, i]
        if any(factor.degree(k) for factor in value.factors for k in means):
            raise ValueError("a random symbol is in a denominator")

        @cache
        def moment(symbols: tuple[int, ...]) -> Any:
            if not symbols:
                return 1
            first, rest = symbols[0], symbols[1:]
            return means[first] * moment(rest) + sum(
                pairs.get((first, other), 0) * moment(rest[:k] + rest[k + 1 :])
                for k, other in enumerate(rest)
            )

        coefficients: dict[tuple[int, ...], dict[tuple[int, ...], int]] = defaultdict(dict)
        for term, coefficient in value.numerator.items():
            fixed = list(term)
            for k in means:
                fixed[k] = 0
            symbols = tuple(k for k in means for _ in range(term[k]))
            coefficients[symbols][tuple(fixed)] = coefficient
        return sum(
            (
                Ratio(value.numerator.new(terms), value.factors) * moment(symbols)
                for symbols, terms in coefficients.items()
            ),
            0 * value,
        )


def _square(matrix: Any, size: int) -> Any:
    """A matrix from itself, its diagonal or one number."""
    return matrix if np.ndim(matrix) == 2 else np.diag(np.broadcast_to(matrix, size))
