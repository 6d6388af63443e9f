"""An information matrix with named parameters, and the bounds that follow from it."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..fields import Array
from ..symbolic_input import is_sympy, split_exact
from .factor import Factor, Form, Reading, nonzero, norms
from .formulas import Formula, Point
from .precision import EPS, PrecisionError, vouch
from .sums import summed

Parameters = str | int | Iterable[Any]
_SHOWN = 12


class Information:
    """The Fisher information on real parameters, and their Cramér-Rao bounds.

    What cannot be identified has the bound ``inf``. No decision depends on the parameters' units.
    Parameters are selected by index or name; ``"x"`` stands for ``"x[0]"``, ``"x[1]"``, ...

    Parameters
    ----------
    matrix
        Symmetric and positive semi-definite. A SymPy matrix of numbers is taken as exact.
    names
        One per parameter.
    theta
        The parameters' values, or a dict from names to values. With them, :meth:`crb_of` and
        :meth:`constrained` take functions as well as gradients.
    notes
        Sentences to print with the bounds.

    Examples
    --------
    >>> info = Information([[1, 1, 0], [1, 1, 0], [0, 0, 4]], names=["a", "b", "c"])
    >>> info.crb()
    array([ inf,  inf, 0.25])
    >>> round(info.crb_of([1, 1, 0]), 12), info.known("b").crb("a")
    (1.0, array([1.]))
    """

    def __init__(
        self,
        matrix: ArrayLike | Form,
        *,
        names: Sequence[str] | None = None,
        theta: Any = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.form = matrix if isinstance(matrix, Form) else _checked_form(matrix)
        count = self.form.values.shape[1]
        self.point = theta if theta is None or isinstance(theta, Point) else Point.checked(theta)
        if names is None:
            names = self.point.names if self.point else [f"theta[{i}]" for i in range(count)]
        self.names = tuple(map(str, names))
        if len(set(self.names)) != count or len(self.names) != count:
            raise ValueError(f"names must be {count} different names, one per parameter")
        if self.point and len(self.point.values) != count:
            raise ValueError(f"theta has {len(self.point.values)} values for {count} parameters")
        self.notes = tuple(notes)
        self.is_known = np.zeros(count, bool)
        self.constraints = np.zeros((0, count))
        self.keeps_digits = False
        """Whether results are mpmath numbers rather than doubles."""
        self.rank_doubt = ""
        """Why a null space may be rounding's work. No bound is given while there is one."""

    @classmethod
    def from_root(cls, root: ArrayLike, *, accuracy: float = 4 * EPS, **options: Any) -> Self:
        """From R with ``J = Rᵀ R``, such as a whitened Jacobian. This keeps twice the digits.

        ``accuracy`` is the relative error of R's columns. A complex R gives ``Re(Rᴴ R)``.
        """
        values = checks.array("root", root, [2])
        if np.iscomplexobj(values):
            values = np.vstack([values.real, values.imag])
        return cls(Form(values, True, checks.fraction("accuracy", accuracy)), **options)

    @cached_property
    def factor(self) -> Factor:
        return Factor(self.form, np.flatnonzero(~self.is_known), self.constraints)

    @property
    def matrix(self) -> Array:
        """The information matrix. Constraints and known parameters do not change it."""
        return self._result(self.form.matrix)

    @property
    def nullity(self) -> int:
        """The number of independent directions without information."""
        return self.factor.nullity

    @property
    def null_space(self) -> Array:
        """Those directions as columns, in the parameters' own units."""
        factor = self.factor.judge or self.factor
        null = np.zeros((len(self.names), self.nullity))
        null[factor.free] = factor.null / factor.scale[:, None]
        null[self.identifiable] = 0
        return null / nonzero(norms(null.T))

    @property
    def identifiable(self) -> Array:
        """For each parameter, whether its bound is finite."""
        self._require_sure_rank()
        return self._reading.is_finite.copy()

    def _require_sure_rank(self) -> None:
        if self.rank_doubt and self.nullity:
            raise PrecisionError(self.rank_doubt)

    @cached_property
    def _reading(self) -> Reading:
        found, count = self.factor.read(), len(self.names)
        root = np.zeros((count, found.root.shape[1]), found.root.dtype)
        whole = Reading(root, np.ones(count, bool), np.zeros(count))
        for target, part in zip(whole, found, strict=True):
            target[self.factor.free] = part
        return whole

    def indices(self, parameters: Parameters | None = None) -> Array:
        """The places of these parameters; by default of all."""
        return select(self.names, parameters)

    def crb(self, parameters: Parameters | None = None) -> Array:
        """The least variance of an unbiased estimate of each parameter, the rest being unknown."""
        return self._bounds(self._select(parameters), full=False)

    def covariance(self, parameters: Parameters | None = None) -> Array:
        """The bound as a matrix. What is not identifiable has inf, and NaN off the diagonal."""
        return self._bounds(self._select(parameters), full=True)

    def crb_of(self, function: Any, *, full: bool = False) -> Any:
        """The bound on a function of the parameters, or with ``full`` the matrix for several.

        Give the gradient, a Jacobian with one row per function, or, if the information has the
        parameters' values, a Python function of their vector or a SymPy expression.
        """
        gradients, error, is_single = self._gradients("function", function)
        bounds = self._bounds(self.factor.read(gradients, error), full=full)
        return bounds.item() if is_single and not full else bounds

    def known(self, parameters: Parameters) -> Self:
        """The information when these parameters are known. Their own bounds are then 0."""
        is_known = self.is_known.copy()
        is_known[self.indices(parameters)] = True
        return self._changed(is_known=is_known)

    def constrained(self, constraints: Any) -> Self:
        """The information when these functions, given as for :meth:`crb_of`, are known."""
        gradients, error, _ = self._gradients("constraints", constraints)
        form = self.form
        # Rounding in a gradient must not pass for a constraint on the null space.
        is_rounded = error > EPS or (error and form.digits and self.nullity)
        if is_rounded and (form.is_root or form.digits):
            form = replace(form, accuracy=max(form.accuracy, error**2 if form.digits else error))
        return self._changed(constraints=np.vstack([self.constraints, gradients]), form=form)

    def repeated(self, count: float) -> Self:
        """The information in ``count`` independent repetitions of the experiment."""
        if not checks.number("count", count) > 0:
            raise ValueError(f"count must be positive, got {count}")
        with self.form.arithmetic():
            values = self.form.values * (count**0.5 if self.form.is_root else count)
        return self._changed(form=replace(self.form, values=values))

    def __add__(self, other: "Information") -> Self:
        """The information in two independent experiments, or in one and a prior."""
        if not isinstance(other, Information):
            return NotImplemented
        if other.names != self.names:
            raise ValueError("only informations on the same named parameters can be added")
        form = summed(self.form, other.form)
        return self._changed(
            form=form,
            is_known=self.is_known | other.is_known,
            constraints=np.vstack([self.constraints, other.constraints]).astype(form.values.dtype),
            notes=tuple(dict.fromkeys(self.notes + other.notes)),
            keeps_digits=self.keeps_digits and other.keeps_digits,
            rank_doubt=self.rank_doubt or other.rank_doubt,
        )

    def _changed(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        for cached in ("factor", "_reading"):
            vars(changed).pop(cached, None)
        vars(changed).update(changes)
        return changed

    def _select(self, parameters: Parameters | None) -> Reading:
        chosen = self.indices(parameters)
        return Reading(*(part[chosen] for part in self._reading))

    def _gradients(self, name: str, source: Any) -> tuple[Array, Any, bool]:
        """One row per function, their relative error, and whether a lone function was given."""
        if not (callable(source) or is_sympy(source)):
            rows = checks.array(name, source, [1, 2], real=True)
            if rows.shape[-1] != len(self.names):
                raise ValueError(
                    f"{name} has shape {rows.shape}, but a gradient needs {len(self.names)} entries"
                )
            return np.atleast_2d(rows), EPS * (rows * 1024 % 1).any(), rows.ndim == 1
        if self.point is None:
            raise ValueError(f"{name} must be a gradient, because the information has no theta")
        formula = Formula(name, source, self.point)
        is_single = formula.value.ndim == 0
        if not (self.form.digits and formula.is_traceable and np.isrealobj(formula.value)):
            return *formula.jacobian(self.point.values), is_single
        from .multiprecision import real_part, slopes

        with self.form.arithmetic():
            rows = real_part(slopes(formula.precise, self.point.given)[1])
        return rows.reshape(len(self.names), -1).T, self.form.accuracy, is_single

    def _bounds(self, reading: Reading, *, full: bool) -> Array:
        self._require_sure_rank()
        root, is_finite, error = reading
        vouch(
            error[is_finite].max(initial=0),
            "the bound",
            "the information is nearly singular; give the model as SymPy matrices, or hold some "
            "parameters known",
        )
        with self.form.arithmetic():
            return self._result(mark_unbounded(root, is_finite, full=full))

    def _result(self, values: Array) -> Array:
        return values.astype(object if self.keeps_digits else float)

    def __repr__(self) -> str:
        root, is_finite, error = self._reading
        count = f"{len(self.names)} parameter{'s' * (len(self.names) != 1)}"
        if self.rank_doubt and self.nullity:
            return f"Information on {count}, without bounds: {self.rank_doubt}."
        lines = [f"Information on {count}, nullity {self.nullity}. Cramér-Rao bounds:"]
        width = max(map(len, self.names[:_SHOWN]))
        for i, name in enumerate(self.names[:_SHOWN]):
            bound = f"{float(root[i] @ root[i]):.5g}" if error[i] < 1e-5 else "beyond rounding"
            text = "known" if self.is_known[i] else bound if is_finite[i] else "inf"
            lines.append(f"  {name:<{width}}  {text}")
        return "\n".join([*lines, *["  ..."] * (len(self.names) > _SHOWN), *self.notes])


def select(names: Sequence[str], parameters: Parameters | None) -> Array:
    """The places among ``names`` of parameters given by index, name or group."""
    count = len(names)
    if parameters is None:
        return np.arange(count)
    many = isinstance(parameters, Iterable) and not isinstance(parameters, str)
    found: list[int] = []
    for key in parameters if many else [parameters]:  # type: ignore[union-attr]
        if isinstance(key, bool | np.bool_):
            raise ValueError("select parameters by name or index; np.flatnonzero converts a mask")
        if isinstance(key, int | np.integer):
            matches = [int(key) % count] if -count <= key < count else []
        else:
            matches = [i for i, name in enumerate(names) if str(key) in (name, name.split("[")[0])]
        if not matches:
            groups = ", ".join(dict.fromkeys(name.split("[")[0] for name in names))
            raise ValueError(f"no parameter is {key!r}; there are {count}, named {groups}")
        found += matches
    return np.array(found, int)


def mark_unbounded(root: Array, is_finite: Array, *, full: bool) -> Array:
    """``root @ root.T`` or its diagonal, with inf and NaN where there is no finite bound."""
    if not full:
        return np.where(is_finite, (root * root).sum(axis=1), np.inf)
    matrix = np.where(np.outer(is_finite, is_finite), root @ root.T, np.nan)
    matrix[~is_finite, ~is_finite] = np.inf
    return matrix


def _checked_form(matrix: Any) -> Form:
    exact, numbers = split_exact("matrix", matrix) if is_sympy(matrix) else (None, matrix)
    values = np.atleast_2d(checks.array("matrix", numbers, [0, 2], real=True))
    if values.shape[0] != values.shape[1]:
        raise ValueError(f"matrix must be square, got shape {values.shape}")
    scale = np.sqrt(checks.non_negative("the diagonal of matrix", values.diagonal(), [1]))
    if values[scale == 0].any():
        raise ValueError("information must be positive semi-definite: an eigenvalue is negative")
    asymmetry = (abs(values - values.T) / np.outer(nonzero(scale), nonzero(scale))).max()
    if asymmetry > 1e-6:
        raise ValueError("matrix must be symmetric")
    if exact is not None:
        from .multiprecision import converged_form, lift, real_part, require_affordable

        require_affordable(len(values) ** 3 / 3, "pass an array of doubles")
        return converged_form(lambda: real_part(lift(exact)))
    rounding = np.finfo(np.float32).eps if getattr(matrix, "dtype", None) == np.float32 else 4 * EPS
    return Form((values + values.T) / 2, accuracy=float(max(rounding, asymmetry)))
