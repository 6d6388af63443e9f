"""The Kalman filter one step at a time, with enough of its past to smooth at a fixed lag."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array

from ..limits import require_rows
from ..stage import Motion, Sensor
from .steps import CancellationError, CovarianceStep, RootStep


class Record(NamedTuple):
    step: CovarianceStep
    mean: Array
    white: Array
    y: Array


class Window:
    """Holds the last ``depth + 1`` steps. The state starts at ``mean`` with no uncertainty."""

    def __init__(self, mean: Array, depth: int, form: type[CovarianceStep] = CovarianceStep):
        checks.dense_size("the covariances of the state", (depth + 1, len(mean), len(mean)))
        self.depth, self.form = depth, form
        self.records: deque[Record] = deque()
        self.base_mean = mean
        self.base_step: CovarianceStep | None = None
        self._steady: tuple[CovarianceStep, int, Array] | None = None

    def push(self, motion: Motion, sensor: Sensor, y: Array) -> Record:
        require_rows(len(y))
        try:
            self._append(motion, sensor, y)
        except CancellationError:
            self._use_roots()
            self._append(motion, sensor, y)
        if len(self.records) > self.depth + 1:
            self.base_step, self.base_mean, *_ = self.records.popleft()
        return self.records[-1]

    def _append(self, motion: Motion, sensor: Sensor, y: Array) -> None:
        before, mean = self.records[-1][:2] if self.records else (self.base_step, self.base_mean)
        if before is None:
            step = self.form(motion, sensor, np.zeros((len(mean), len(mean))))
        elif type(before) is self.form:
            step = before.following(motion, sensor)
        else:
            step = self.form(motion, sensor, self.form.spread_of(before.covariance))
        self.records.append(Record(step, *step.advance(mean, y), y))

    def _use_roots(self) -> None:
        self.form, held, self.records = RootStep, self.records, deque()
        for record in held:
            self._append(record.step.motion, record.step.sensor, record.y)

    def messages(self, lag: int, *, spreads: bool = True) -> Iterator[tuple[Record, Array, Array]]:
        """The last ``lag + 1`` records, newest first, each with what later data say of it."""
        r = N = None
        for age in range(lag + 1):
            record = self.records[-1 - age]
            yield record, r, N  # type: ignore[misc]
            if age < lag:
                r = record.step.back_mean(r, record.white)
                N = record.step.back_spread(N) if spreads else None

    def belief(self, lag: int) -> tuple[Array, Array]:
        """The mean and variances of the state ``lag`` steps ago."""
        step = self.records[-1 - lag].step
        is_steady = step.is_steady and all(
            self.records[-1 - age].step is step for age in range(lag)
        )
        known = self._steady if self._steady and self._steady[:2] == (step, lag) else None
        reuse = known if is_steady else None
        *_, (record, r, N) = self.messages(lag, spreads=reuse is None)
        try:
            variance = reuse[2] if reuse else step.variance(N)
        except CancellationError:
            self._use_roots()
            return self.belief(lag)
        if is_steady:
            self._steady = step, lag, variance
        return record.mean + step.correction(r), variance
