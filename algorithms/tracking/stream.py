"""The step-by-step interface of the trackers."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sbltheory import checks
from sbltheory.fields import Array, Field
from sbltheory.priors import Prior

from .autoregression import Given
from .inputs import given_model, with_gaps
from .online.engine import Engine
from .table import TRACKERS


class Belief(NamedTuple):
    """The estimate of one state, and the tracker's own belief about its error."""

    mean: Array
    variance: Array


class Tracker:
    """Any online method of :func:`track`, one step at a time, in memory that does not grow.

    ``lag`` is the furthest that :meth:`estimate` may look back. The field is that of the first
    step, unless it is given. The other arguments are those of :func:`track`.

    Examples
    --------
    >>> from sbltheory.priors import Gaussian
    >>> tracker = Tracker("kalman", prior=Gaussian(1), correlation=0.5, noise_var=1, lag=1)
    >>> for y in (1, 2):
    ...     print(tracker.step([1], y).mean.round(4))
    [0.5]
    [1.0667]
    >>> tracker.estimate(1).mean.round(4), tracker.estimate(-1).mean.round(4)
    (array([0.7333]), array([0.5333]))
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        prior: Prior | None = None,
        correlation: ArrayLike | None = None,
        noise_var: float | None = None,
        lag: int = 0,
        learn: str | Iterable[str] | None = None,
        field: Field | None = None,
        **options: Any,
    ) -> None:
        self.method: str = checks.choice("method", method, TRACKERS)
        self.lag = checks.count("lag", lag, least=0)
        if TRACKERS[method].start is None:
            raise ValueError(f'"{method}" needs the whole record at once; use track')
        if self.lag and TRACKERS[method].smooths == "never":
            raise ValueError(f'"{method}" cannot smooth; lag must be 0')
        self._model, self._options = (prior, correlation, noise_var, learn, field), options
        self._engine: Engine | None = None
        self._matrix: Array | None = None
        self.steps, self.log_evidence = 0, 0.0

    def __repr__(self) -> str:
        return f"Tracker({self.method}, lag {self.lag}, at step {self.steps})"

    def step(self, A: ArrayLike, y: ArrayLike) -> Belief:
        """Take one measurement, and return the filtered state. A refused step changes nothing.

        A is (n, m), or (m,) for one row; n may vary. NaN in y marks a missing value.
        """
        matrix = np.atleast_2d(checks.array("A", A, [1, 2]))
        data = np.atleast_1d(with_gaps("y", y, [0, 1]))
        if len(data) != len(matrix):
            hint = "; its transpose would fit" if len(data) == matrix.shape[1] else ""
            raise ValueError(f"y has {len(data)} values, but A has shape {matrix.shape}{hint}")
        engine = self._engine or self._start(matrix, data)
        self._check_against(engine.given, matrix, data)
        if self._matrix is None or not np.array_equal(matrix, self._matrix):
            self._matrix = np.ascontiguousarray(matrix, engine.given.dtype)
        seen = ~np.isnan(data)
        rows = self._matrix if seen.all() else self._matrix[seen]
        self.log_evidence += float(engine.push(rows, data[seen].astype(rows.dtype)))
        self._engine, self.steps = engine, self.steps + 1
        return self.estimate()

    def estimate(self, lag: int = 0) -> Belief:
        """The state ``lag`` steps ago, given all the data so far. A negative lag forecasts."""
        if self._engine is None:
            raise ValueError("there is no estimate before the first step")
        reach = min(self.lag, self.steps - 1)
        if not isinstance(lag, int | np.integer) or lag > reach:
            raise ValueError(
                f"lag must be a whole number of at most {reach}, got {lag!r}: the tracker was made "
                f"with lag={self.lag} and has taken {self.steps} steps"
            )
        mean, variance = self._engine.belief(lag) if lag >= 0 else self._engine.forecast(-lag)
        return Belief(mean.copy(), variance.copy())

    @property
    def prior_variances(self) -> Array | None:
        dynamics = self._engine and self._engine.dynamics
        return dynamics.powers.copy() if dynamics else None

    @property
    def correlation(self) -> Array | None:
        dynamics = self._engine and self._engine.dynamics
        return dynamics.correlation.copy() if dynamics else None

    @property
    def noise_var(self) -> float | None:
        dynamics = self._engine and self._engine.dynamics
        return dynamics.noise_var if dynamics else None

    def _start(self, A: Array, y: Array) -> Engine:
        entry = TRACKERS[self.method]
        given = given_model(A.shape[1], *self._model, A=np.iscomplexobj(A), y=np.iscomplexobj(y))
        entry.check(self.method, given, self._options)
        assert entry.start is not None
        return entry.start(given, self.lag, **self._options)

    @staticmethod
    def _check_against(given: Given, A: Array, y: Array) -> None:
        if A.shape[1] != given.m:
            raise ValueError(f"A has {A.shape[1]} columns, but the state has {given.m} components")
        if given.field == "real" and (np.iscomplexobj(A) or np.iscomplexobj(y)):
            raise ValueError('this step is complex, but the first was real; pass field="complex"')
