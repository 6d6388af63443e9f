"""Where the learning curve ends."""

import contextlib

import numpy as np

from ...errors import AssumptionError, ConvergenceError
from ...fields import Array
from .sampling import DB, LARGEST_STDERR_DB, Runs, Sampler, power_of_two
from .stationary import stationary_point

_LENGTHS = (48, 96, 192)
_STATIONARY_POINTS = 2**14
# Over the second half of a settled run, in dB. An error that still falls may be leaving a plateau.
_MOST_RISE, _MOST_FALL, _MOST_BEND = 0.35, 0.1, 0.15
# A run this close to the stationary point is on its way there, and not stuck at another.
_NEAR_DB = 0.75


def converged(sampler: Sampler, *, try_stationary: bool) -> Runs:
    """The limit of many iterations, as runs of one iteration."""
    stationary = _stationary(sampler) if try_stationary else None
    for length in _LENGTHS:
        runs = sampler.refined(length, slice(length // 2, None))
        if (
            (runs.stderr_db()[-1] > LARGEST_STDERR_DB
            and length == _LENGTHS[-1])
            or not runs.mse.all()
        ):
            raise AssumptionError(
                "the converged error is set by events too rare to sample; give iterations, or "
                "raise samples"
            )
        levels = DB * np.log(runs.mse.mean(axis=0))
        if stationary and abs(DB * np.log(stationary.mse.mean()) - levels[-1]) < _NEAR_DB:
            return stationary
        half, late, last = levels[length // 2 - 1], levels[3 * length // 4 - 1], levels[-1]
        # Pruned variances fall as 1 / t, and the error follows them.
        bend = (2 * last - half) - (4 * last - 3 * late)
        is_settled = -_MOST_FALL < last - half < _MOST_RISE and abs(bend) < _MOST_BEND
        if is_settled and runs.stderr_db()[-1] <= LARGEST_STDERR_DB:
            errors, reported = (
                _extrapolated(v, runs.profile.shares) for v in (runs.errors, runs.reported)
            )
            return Runs(errors, reported, runs.profile, systematic=abs(last - half) / DB / 2)
    raise AssumptionError(
        f"the error has not settled after {length} iterations: it moved by {last - half:+.2f} dB "
        "in their second half; give iterations"
    )


def _stationary(sampler: Sampler) -> Runs | None:
    with contextlib.suppress(ConvergenceError):
        points = max(_STATIONARY_POINTS // sampler.source.snapshots, 1024)
        return sampler.repeat(
            lambda rng: stationary_point(
                sampler.setting, sampler.source.sample(rng, power_of_two(points), 1)
            )
        )
    return None


def _extrapolated(values: Array, shares: Array) -> Array:
    """The last values, moved on by as much as in the second half; NaN if that is over 1 dB."""
    totals = values.mean(axis=0) @ shares
    ratio = totals[-1] / totals[len(totals) // 2 - 1]
    return values[:, -1:] * (ratio if abs(DB * np.log(ratio)) < 1 else np.nan)
