"""The exact Fisher information of a state-space model whose arrays depend on parameters."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.bounds import Information
from sbltheory.bounds.derivatives import slope
from sbltheory.bounds.formulas import Point
from sbltheory.fields import KAPPA, Array, Field, adjoint

from ..exact.sensitivity import Sensitivity, Slopes, information_root, score
from ..exact.steps import CovarianceStep
from ..exact.window import Window
from ..stage import Stage, triangle_of
from .diffuse import first_values
from .kalman import checked_model
from .state_space import MOTION, SENSOR, StateSpace

Builder = Callable[[Array], StateSpace]
# A diffuse state gets this multiple of the variance that the data leave it.
_WIDTH = 1e8
_MOST_STEPS = 1_000_000
_RETRY_EVERY = 16
_SPARE_ROWS = 64


def state_space_information(
    build: Builder, theta: Any, *, steps: int | None = None, missing: ArrayLike | None = None
) -> Information:
    """The information on ``theta`` in ``y_1 … y_T``, with the states integrated out.

    Parameters
    ----------
    build
        Takes the vector of parameters and returns a :class:`StateSpace`.
    theta
        Real parameters: a vector, or a dict from names to values.
    steps
        T, unless the model or ``missing`` fixes it.
    missing
        Shape (T, n): True where a value is not observed.

    Examples
    --------
    >>> def level(theta):
    ...     return StateSpace(transition=1, process_cov=0, observation=1, noise_cov=theta[1],
    ...                       initial_mean=theta[0], initial_cov=0)
    >>> state_space_information(level, {"level": 1, "noise_var": 2}, steps=10).crb().round(9)
    array([0.2, 0.8])
    """
    point = Point.checked(theta)
    model = built(build, point.values)
    count = model.steps if steps is None else checks.count("steps", steps)
    gaps = None if missing is None else checks.array("missing", missing, [1, 2]) != 0
    if gaps is None:
        if count is None:
            raise ValueError("steps must be given, since the model is the same at every step")
        checks.count("steps", count, most=_MOST_STEPS)
        gaps = np.zeros((count, model.n), bool)
    if count not in (None, len(gaps)) or model.steps not in (None, len(gaps)):
        raise ValueError(f"steps, missing and the model disagree on T: one has {len(gaps)}")
    if gaps.size != len(gaps) * model.n:
        raise ValueError(f"missing has shape {gaps.shape}, but the model has {model.n} outputs")
    data, field = model.checked_data(np.where(gaps, np.nan, 0))
    return Derivatives(build, point, point.values, data, field).information()


def built(build: Builder, theta: Array) -> StateSpace:
    if not callable(build):
        raise ValueError("build must be a function from the parameters to a StateSpace")
    return checked_model(build(theta.copy()), "what build returns")


class Derivatives:
    """The model at one point, with the derivatives of its arrays."""

    def __init__(self, build: Builder, point: Point, theta: Array, Y: Array, field: Field) -> None:
        self.model, self.Y, self.field = built(build, theta), Y, field
        self.names, self.theta = point.names, theta
        self.slopes, self.accuracy = self._array_slopes(build)
        self.start, initial_cov = np.zeros((self.model.m, 1), Y.dtype), None
        if len(diffuse := self.model.diffuse):
            values, variances, _ = first_values(self.model.stages(Y), self.start, diffuse, field)
            widths = np.zeros(self.model.m)
            widths[diffuse] = _WIDTH * variances
            if not np.isfinite(widths).all():
                raise ValueError("the data do not fix every diffuse state; give it a variance")
            self.start[diffuse, 0] = values
            given = self.model.arrays["initial_cov"]
            initial_cov = given + (widths if given.ndim == 1 else np.diag(widths))
            self.accuracy = max(self.accuracy, 1 / _WIDTH)
        self.stages: list[Stage] = self.model.stages(Y, initial_cov)

    def _array_slopes(self, build: Builder) -> tuple[dict[str, Array | None], float]:
        arrays = self.model.arrays

        def flat(theta: Array) -> Array:
            return np.concatenate([one.ravel() for one in built(build, theta).arrays.values()])

        centre, accuracy, rows = flat(self.theta), 1e-13, []
        size = np.concatenate([_sizes(one).ravel() for one in arrays.values()])
        for index, name in enumerate(self.names):
            found = slope(flat, self.theta, index, centre, size)
            if found is None:
                raise ValueError(
                    f"the model is not defined on both sides of {name} = {self.theta[index]:g}; "
                    "if that is a variance at zero, let the parameter be its logarithm or root"
                )
            rows.append(found.value)
            if largest := abs(found.value / size).max():
                accuracy = max(accuracy, abs(found.error / size).max() / largest)
        parts = np.split(np.array(rows), np.cumsum([one.size for one in arrays.values()])[:-1], 1)
        slopes = {
            name: part.reshape(-1, *one.shape) if part.any() else None
            for (name, one), part in zip(arrays.items(), parts, strict=True)
        }
        return slopes, min(accuracy, 1e-3)

    def _slopes_at(self, t: int) -> Slopes:
        def at(name: str, index: int) -> Array | None:
            values = self.slopes[name]
            return values[:, index] if values is not None and self.model.varies(name) else values

        first = None, self.slopes["initial_cov"], self.slopes["initial_mean"]
        motion = [at(name, t - 1) for name in MOTION] if t else first
        design, noise, offset = (at(name, t) for name in SENSOR)
        seen = ~np.isnan(self.Y[t])
        if noise is not None and noise.ndim == 3:
            noise = noise[..., seen]
        rows = [None if one is None else one[:, seen] for one in (design, noise, offset)]
        return Slopes(*motion, *rows)

    def _walk(self) -> Iterator[tuple[CovarianceStep, Slopes, Array, Array, Array]]:
        """Each step, its slopes, the mean and covariance before it, and its white innovation."""
        window, mean = Window(self.start, 0), self.start
        last = None
        covariance = np.zeros((self.model.m, self.model.m))
        for t, stage in enumerate(self.stages):
            if len(self.model.diffuse) and t % _RETRY_EVERY == 0:
                window.form = CovarianceStep  # a wide start needs the careful form only at first
            step, after, white, _ = window.push(*stage)
            if np.isnan(step.log_det):
                raise ValueError(f"step {t} is measured without noise, so Y has no density")
            if step is not last or self.model.steps:
                slopes, last = self._slopes_at(t), step
            yield step, slopes, mean, covariance, white
            mean, covariance = after, step.covariance

    def score(self) -> tuple[Array, Array]:
        """The gradient of the log-likelihood, and a root of the information that Y shows."""
        count, kappa = len(self.theta), KAPPA[self.field]
        sensitivity = Sensitivity(count, self.start)
        gradient, root = np.zeros(count), np.zeros((count, count))
        for step, slopes, mean, covariance, white in self._walk():
            d_white, d_S = sensitivity.advance(step, slopes, (mean, covariance), white)
            gradient += score(d_white, d_S, white, kappa)
            root = _joined(root, information_root(d_white, d_S, kappa))
        return gradient, triangle_of(root)

    def information(self) -> Information:
        """The expectation over Y.

        The filtered mean and its derivatives are linear in the white innovations. So the
        recursion runs on columns: their mean, and then a root of their joint covariance.
        """
        count, kappa, columns = len(self.theta), KAPPA[self.field], self.start
        sensitivity, root = Sensitivity(count, columns), np.zeros((count, count))
        for step, slopes, _, covariance, _ in self._walk():
            n, width = len(step.whitener), columns.shape[1]
            joint = np.concatenate([columns[None], sensitivity.mean])
            joint = np.concatenate([joint, np.zeros((*joint.shape[:2], n))], axis=2)
            columns, sensitivity.mean, white = joint[0], joint[1:], np.eye(n, width + n, width)
            d_white, d_S = sensitivity.advance(step, slopes, (columns, covariance), white)
            root = _joined(root, information_root(d_white, d_S, kappa))
            columns = step.motion.move(columns) + adjoint(step.gain) @ white
            if width > 2 * (count + 1) * len(columns):
                joint = np.vstack([columns, *sensitivity.mean])
                joint = np.hstack([joint[:, :1], adjoint(triangle_of(adjoint(joint[:, 1:])))])
                joint = joint.reshape(count + 1, len(columns), -1)
                columns, sensitivity.mean = joint[0], joint[1:]
        theta = dict(zip(self.names, self.theta, strict=True))
        return Information.from_root(triangle_of(root), accuracy=self.accuracy, theta=theta)


def _sizes(values: Array) -> Array:
    """The scale of each entry; for a zero, that of the array."""
    return np.where(values == 0, abs(values).max() or 1.0, abs(values))


def _joined(root: Array, rows: Array) -> Array:
    parts = [rows.real, rows.imag] if np.iscomplexobj(rows) else [rows]
    root = np.concatenate([root, *parts])
    return triangle_of(root) if len(root) > root.shape[1] + _SPARE_ROWS else root
