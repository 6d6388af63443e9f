"""The general time-varying linear Gaussian model."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.covariance import Covariance
from sbltheory.fields import Array, Field
from sbltheory.model import choose_field

from ..inputs import series
from ..stage import Motion, Sensor, Stage, observed

MOTION = ("transition", "process_cov", "drift")
SENSOR = ("observation", "noise_cov", "offset")
_VECTORS = ("drift", "offset", "initial_mean")


class StateSpace:
    """``x_{t+1} = transition x_t + drift + w`` and ``y_t = observation x_t + offset + v``.

    A number stands for that multiple of the identity, and a vector for a diagonal matrix. What
    varies in time has a further, leading axis: T long for the measurement, and T − 1 for the
    moves between steps. Covariances may be singular.

    Parameters
    ----------
    observation
        Shape (n, m) or (T, n, m). A vector is one row.
    initial_mean, initial_cov
        The law of the first state that is observed; no move comes before it. A variance of
        ``inf`` in a number or a vector makes that state diffuse: nothing is known of it.

    Examples
    --------
    >>> StateSpace(
    ...     transition=[[1, 1], [0, 1]], process_cov=[0, 0.1], observation=[1, 0], noise_cov=1,
    ...     initial_cov=np.inf,
    ... )
    StateSpace(2 states, 1 outputs)
    """

    def __init__(
        self,
        *,
        transition: ArrayLike,
        process_cov: ArrayLike,
        observation: ArrayLike,
        noise_cov: ArrayLike,
        initial_cov: ArrayLike,
        initial_mean: ArrayLike = 0.0,
        drift: ArrayLike = 0.0,
        offset: ArrayLike = 0.0,
        field: Field | None = None,
    ) -> None:
        design = np.atleast_2d(checks.array("observation", observation, [0, 1, 2, 3]))
        self.n, self.m = n, m = design.shape[-2:]
        diffuse, initial_cov = _without_infinity(initial_cov)
        self.arrays = {
            "transition": _sized("transition", transition, m, [0, 1, 2, 3]),
            "process_cov": _covariance("process_cov", process_cov, m, [0, 1, 2, 3]),
            "drift": _sized("drift", drift, m, [0, 1, 2]),
            "observation": design,
            "noise_cov": _covariance("noise_cov", noise_cov, n, [0, 1, 2, 3]),
            "offset": _sized("offset", offset, n, [0, 1, 2]),
            "initial_cov": _covariance("initial_cov", initial_cov, m, [0, 1, 2]),
            "initial_mean": _sized("initial_mean", initial_mean, m, [0, 1]),
        }
        self.diffuse = np.flatnonzero(np.broadcast_to(diffuse, m))
        self.field = field
        self.field_for(False)
        lengths = {
            name: len(values) + (name in MOTION)
            for name, values in self.arrays.items()
            if self.varies(name)
        }
        if len(set(lengths.values())) > 1:
            listed = ", ".join(f"{name} has {len(self.arrays[name])}" for name in lengths)
            raise ValueError(
                f"the numbers of steps disagree: {listed}; T measurements have T − 1 moves"
            )
        self.steps = next(iter(lengths.values()), None)
        """T, if anything varies in time."""

    def varies(self, name: str) -> bool:
        return self.arrays[name].ndim == (2 if name in _VECTORS else 3)

    def field_for(self, data_are_complex: bool) -> Field:
        parts = {name: np.iscomplexobj(values) for name, values in self.arrays.items()}
        return choose_field(self.field, Y=data_are_complex, **parts)

    def checked_data(self, Y: Any) -> tuple[Array, Field]:
        source = "the model" + (" (T measurements have T − 1 moves)" if self.steps else "")
        data = series(Y, self.n, self.steps, source)
        field = self.field_for(np.iscomplexobj(data))
        return data.astype(complex if field == "complex" else float), field

    def stages(self, Y: Array, initial_cov: Array | None = None) -> list[Stage]:
        """The first move takes a known zero state to the initial law."""
        arrays = {name: values.astype(Y.dtype) for name, values in self.arrays.items()}
        for name in ("process_cov", "noise_cov", "initial_cov"):
            arrays[name] = arrays[name] if arrays[name].ndim > 1 else arrays[name].real
        if arrays["transition"].ndim == 1 and abs(arrays["transition"]).max() > 1:
            # Only the full form restores the symmetry that a growing state would lose.
            arrays["transition"] = np.diag(arrays["transition"])

        def each(kind: type, names: tuple[str, ...], count: int) -> list[Any]:
            def at(t: int) -> Any:
                *parts, known = (arrays[a][t] if self.varies(a) else arrays[a] for a in names)
                return kind(*parts, known if known.any() else None)

            varies = any(map(self.varies, names))
            return [at(t) for t in range(count)] if varies else [at(0)] * count

        spread = arrays["initial_cov"] if initial_cov is None else initial_cov
        first = Motion(np.ones(self.m, Y.dtype), spread, arrays["initial_mean"])
        motions, sensors = [first, *each(Motion, MOTION, len(Y) - 1)], each(Sensor, SENSOR, len(Y))
        return [observed(*stage) for stage in zip(motions, sensors, Y, strict=True)]

    def __repr__(self) -> str:
        steps = f", {self.steps} steps" if self.steps else ""
        return f"StateSpace({self.m} states, {self.n} outputs{steps})"


def _without_infinity(value: Any) -> tuple[Array, Any]:
    try:
        infinite = np.asarray(value) == np.inf
    except ValueError:
        return np.array(False), value
    if not infinite.any():
        return np.array(False), value
    finite = np.where(infinite, 0, value)
    if infinite.ndim != 2:
        return infinite, finite
    if infinite.sum() > infinite.trace() or finite[infinite.any(axis=1)].any():
        raise ValueError("initial_cov may hold inf only on its diagonal, with zeros beside it")
    return infinite.diagonal(), finite


def _sized(name: str, value: Any, size: int, ndim: list[int]) -> Array:
    values = checks.array(name, value, ndim)
    if values.ndim == 0:
        return np.full(size, values)
    axes = 1 if name in _VECTORS else min(values.ndim, 2)
    if values.shape[-axes:] != (size,) * axes:
        raise ValueError(
            f"{name} has shape {values.shape}, but the shape of observation asks for size {size}"
            + (", with time first" if values.ndim > axes else "")
        )
    return values


def _covariance(name: str, value: Any, size: int, ndim: list[int]) -> Array:
    values = _sized(name, value, size, ndim)
    if values.ndim == 1:
        return checks.non_negative(name, values, [1])
    diagonals = checks.non_negative(
        f"the diagonal of {name}", values.diagonal(0, -2, -1).real, [1, 2]
    )
    if np.count_nonzero(values) > np.count_nonzero(diagonals) or values.imag.any():
        for matrix in values.reshape(-1, size, size):
            if matrix.any():
                Covariance.checked(name, matrix, [2])
    return (values + values.conj().swapaxes(-1, -2)) / 2
