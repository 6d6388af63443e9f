"""Information beyond double precision, on NumPy arrays of mpmath numbers."""

import operator
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np

from .. import checks
from ..fields import Array
from .factor import Factor, Form
from .precision import PrecisionError

# A matrix is called singular only if it still is at this many digits.
RANK_DIGITS = 200
_FIRST_DIGITS, _MOST_DOUBLINGS = 50, 6
# Multiplications of mpmath numbers: a few minutes.
_MOST_WORK = 2e7


def require_affordable(multiplications: float, instead: str) -> None:
    """Refuse a computation beyond double precision that would take many minutes."""
    checks.work("arithmetic beyond double precision", multiplications, instead, _MOST_WORK)


def entrywise(function: Callable[[Any], Any], values: Any) -> Array:
    """Apply a scalar function, giving an array of objects."""
    return np.asarray(np.frompyfunc(function, 1, 1)(np.asarray(values, object)), object)


def lift(values: Any) -> Array:
    """Numbers of any kind, SymPy's included, at the working precision."""

    def convert(value: Any) -> Any:
        if isinstance(value, Traced):
            return value.number
        return mpmath.mpmathify(value.evalf(mpmath.mp.dps) if hasattr(value, "evalf") else value)

    return entrywise(convert, values)


def real_part(values: Array) -> Array:
    """``.real`` leaves an array of objects as it is."""
    return entrywise(mpmath.re, values)


def product(left: Array, right: Array) -> Array:
    """``left @ right``, several times faster than NumPy's loop over objects."""
    columns = right.T.tolist()
    return np.array([[mpmath.fdot(row, column) for column in columns] for row in left.tolist()])


def whitener(covariance: Array) -> Array:
    """T with ``T C Tᴴ = I``, by Cholesky's elimination."""
    rest, rows = covariance.copy(), lift(np.eye(len(covariance)))
    for k in range(len(rest)):
        pivot = mpmath.re(rest[k, k])
        if not pivot > mpmath.eps**0.8 * mpmath.re(covariance[k, k]):
            raise ValueError("the covariance must be positive definite, but it is not")
        shares = rest[k + 1 :, k] / pivot
        rest[k + 1 :, k + 1 :] -= np.outer(shares, rest[k, k + 1 :])
        rows[k + 1 :, : k + 1] -= np.outer(shares, rows[k, : k + 1])
        rows[k] /= mpmath.sqrt(pivot)
    return rows


def slopes(function: Callable[[Array], Array], point: Any) -> tuple[Array, Array]:
    """The value and, along a new first axis, its derivatives to the working precision."""
    digits = mpmath.mp.dps
    with mpmath.workdps(5 * digits // 2 + 60):
        point = lift(point)
        centre, found = function(point), []
        for index, value in enumerate(point):
            moved, step = point.copy(), (abs(value) or 1) * mpmath.mpf(10) ** -(digits + 30)
            moved[index] += step
            found.append((function(moved) - centre) / step)
    return centre, entrywise(operator.pos, found)


def converged_form(
    matrix: Callable[[], Array], digits: int | None = None, nullity: int | None = None
) -> Form:
    """Double the precision until the rank is settled and every bound has ``digits`` digits.

    ``nullity`` is the true one, if that is known.
    """
    wanted = digits or 17
    working = max(_FIRST_DIGITS, wanted)
    with mpmath.workdps(working):
        before = matrix().diagonal()
    for _ in range(_MOST_DOUBLINGS):
        working *= 2
        with mpmath.workdps(working):
            values = matrix()
            diagonal = values.diagonal().copy()
            # What rounding leaves of a zero changes with the precision.
            is_zero = abs(diagonal - before) > abs(diagonal) / 2
            values[is_zero] = values[:, is_zero] = mpmath.mpf(0)
            form = Form(values, accuracy=mpmath.mpf(10) ** (5 - working), digits=working)
            factor = Factor(form, np.arange(len(values)), np.zeros((0, len(values))))
            is_settled = not factor.nullity or working >= RANK_DIGITS
            if nullity is not None:
                is_settled = factor.nullity == nullity
            if is_settled and factor.worst_error < mpmath.mpf(10) ** -(wanted + 10):
                return form
        before = diagonal
    raise PrecisionError(f"the bounds do not settle within {working} digits")


class Traced:
    """An mpmath number that passes through NumPy code, which calls ``x.sin()`` for ``np.sin(x)``.

    It has no ``__float__``, so code that would drop digits fails instead.
    """

    __slots__ = ("number",)

    def __init__(self, number: Any) -> None:
        self.number = number

    @property
    def real(self) -> "Traced":
        return Traced(self.number.real)

    @property
    def imag(self) -> "Traced":
        return Traced(self.number.imag)


def _method(function: Callable[..., Any], *, swap: bool = False) -> Callable[..., Any]:
    def method(self: Traced, *others: Any) -> Any:
        if others and isinstance(others[0], np.ndarray):
            return NotImplemented
        numbers = [
            x.number if isinstance(x, Traced) else mpmath.mpmathify(x) for x in (self, *others)
        ]
        result = function(*(numbers[::-1] if swap else numbers))
        return result if isinstance(result, bool) else Traced(result)

    return method


for _name in ("add", "sub", "mul", "truediv", "pow"):
    setattr(Traced, f"__{_name}__", _method(getattr(operator, _name)))
    setattr(Traced, f"__r{_name}__", _method(getattr(operator, _name), swap=True))
for _name in ("neg", "pos", "abs", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Traced, f"__{_name}__", _method(getattr(operator, _name)))
_SAME = "exp expm1 log log1p log10 sqrt sin cos tan sinh cosh tanh hypot radians degrees"
_RENAMED = {"conjugate": "conj", "deg2rad": "radians", "rad2deg": "degrees"}
_INVERSES = {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2")}
for _name, _source in (
    {name: name for name in [*_SAME.split(), "conj"]} | _RENAMED | _INVERSES
).items():
    setattr(Traced, _name, _method(getattr(mpmath, _source)))
