"""Means, variances and likelihood of a sequence of stages, at any lag."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sbltheory import checks
from sbltheory.fields import KAPPA, Array, Field, abs2

from ..limits import require_lag
from ..stage import Stage, times
from .smoother import Pass, earlier_spread
from .steps import CancellationError, CovarianceStep, RootStep
from .window import Window


@dataclass(eq=False)
class Moments:
    """``mean`` is (T, m, columns). ``whites`` and ``log_dets`` describe the innovations."""

    mean: Array
    variance: Array
    covariance: Array | None
    lag_one: Array | None
    whites: list[Array]
    log_dets: list[float]


def log_density(whites: Sequence[Array], log_dets: Sequence[float], field: Field) -> float:
    """ln p(y) from the first column of the white innovations."""
    white, kappa = np.concatenate(whites)[:, 0], KAPPA[field]
    return -kappa * float(abs2(white).sum() + sum(log_dets) + len(white) * np.log(np.pi / kappa))


def moments(
    stages: Sequence[Stage],
    start: Array,
    lag: int | None,
    *,
    covariances: bool = False,
    first: int = 0,
) -> Moments:
    """Of each state, given the data up to ``lag`` steps later; all the data if that is None.

    Full smoothing may leave the states before ``first`` unset.
    """
    if lag is not None and lag >= max(len(stages) - 1, 1):
        lag = None
    require_lag(len(stages), lag or 0, len(start))

    def run(form: type[CovarianceStep]) -> Moments:
        result = _empty(len(stages), start, covariances)
        if lag is None:
            _smooth(result, Pass(stages, start, form, first=first), first)
        else:
            _slide(result, stages, Window(start, max(lag, 0), form), lag)
        return result

    try:
        return run(CovarianceStep)
    except CancellationError:
        return run(RootStep)


def _empty(count: int, start: Array, covariances: bool) -> Moments:
    m = len(start)
    checks.dense_size("the estimates", (count, start.size))
    result = Moments(
        np.empty((count, *start.shape), start.dtype), np.empty((count, m)), None, None, [], []
    )
    if covariances:
        checks.dense_size("covariances", (count, m, m))
        result.covariance = np.empty((count, m, m), start.dtype)
        result.lag_one = np.empty((count - 1, m, m), start.dtype)
    return result


def _smooth(result: Moments, forward: Pass, first: int) -> None:
    result.whites, result.log_dets = forward.whites, forward.log_dets
    r = N = later_step = later_N = None
    for t, step, before in forward.steps_backwards():
        is_repeat = step is later_step and N is later_N
        result.mean[t] = forward.means[t] + step.correction(r)
        result.variance[t] = result.variance[t + 1] if is_repeat else step.variance(N)
        _keep_covariances(result, t, step, before, N)
        later_step, later_N = step, N
        if t == first:
            break
        r = step.back_mean(r, forward.whites[t])
        N = N if is_repeat else earlier_spread(step, N, t)


def _keep_covariances(
    result: Moments, t: int, step: CovarianceStep, before: CovarianceStep | None, N: Array | None
) -> None:
    if result.covariance is not None and result.lag_one is not None:
        result.covariance[t] = step.smoothed(N)
        if before is not None:
            result.lag_one[t - 1] = step.lag_one(N, before.spread)


def _slide(result: Moments, stages: Sequence[Stage], window: Window, lag: int) -> None:
    count, m, form = len(stages), len(window.base_mean), window.form
    for t in range(min(-lag, count)):
        _forecast(result, stages, t, 0, window.base_mean, np.zeros((m, m)))
    for now, stage in enumerate(stages):
        record = window.push(*stage)
        result.whites.append(record.white)
        result.log_dets.append(record.step.log_det)
        if lag < 0:
            if now - lag < count:
                _forecast(result, stages, now - lag, now + 1, record.mean, record.step.covariance)
            continue
        for age in range(lag + 1) if now == count - 1 else [lag] * (now >= lag):
            result.mean[now - age], result.variance[now - age] = window.belief(age)
            if result.covariance is not None:
                if window.form is not form:
                    raise CancellationError  # lag-one covariances need both steps in one form
                *_, (old, _, N) = window.messages(age)
                records = window.records
                before = records[-2 - age].step if age + 1 < len(records) else window.base_step
                _keep_covariances(result, now - age, old.step, before, N)


def _forecast(
    result: Moments, stages: Sequence[Stage], t: int, first: int, mean: Array, covariance: Array
) -> None:
    for motion, *_ in stages[first : t + 1]:
        before, mean, covariance = covariance, motion.move(mean), motion.spread(covariance)
    result.mean[t], result.variance[t] = mean, np.maximum(covariance.diagonal().real, 0)
    if result.covariance is not None and result.lag_one is not None:
        result.covariance[t] = covariance
        if t:
            result.lag_one[t - 1] = times(motion.transition, before)
