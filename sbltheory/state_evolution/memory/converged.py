"""Where the learning curve ends."""

import contextlib

import numpy as np

from ...errors import AssumptionError, ConvergenceError
from ...fields import Array
from .profile import Profile
from .sampling import DB, LARGEST_STDERR_DB, Runs, Sampler, power_of_two
from .stationary import stationary_point

_STATIONARY_POINTS = 2**14
# By length, how far in dB a settled run may move in its second half.
_MOST_DRIFT = {16: 0.005, 48: 0.05, 96: 0.3, 192: 0.4}
# An error that still falls may be leaving a plateau.
_MOST_FALL = 0.1
_MOST_BEND = 0.15
# A run this close to the stationary point is on its way there, and not stuck at another.
_NEAR_DB = 0.75
_HOPELESS_STDERR_DB = 1.5


def converged(sampler: Sampler, *, try_stationary: bool) -> Runs:
    """The limit of many iterations, as runs of one iteration."""
    stationary = _stationary(sampler) if try_stationary else None
    for length, most_drift in _MOST_DRIFT.items():
        runs = sampler.pilot(length)
        if not runs.stderr_db()[-1] < _HOPELESS_STDERR_DB:
            raise _unresolved()
        if stationary and abs(DB * np.log(stationary.mse.mean()) - _tail(runs)[-1]) < _NEAR_DB:
            return stationary
        if not _is_settled(_tail(runs), most_drift):
            continue
        runs = sampler.refined(runs, length // 2)
        if runs.stderr_db()[-1] > LARGEST_STDERR_DB:
            raise _unresolved()
        tail = _tail(runs)
        errors, reported = (_extrapolated(v, runs.profile) for v in (runs.errors, runs.reported))
        return Runs(errors, reported, runs.profile, systematic=abs(tail[-1] - tail[0]) / DB / 2)
    raise AssumptionError(
        f"the error has not settled after {length} iterations: it moved by "
        f"{np.ptp(_tail(runs)):.2f} dB in their second half; give iterations"
    )


def _tail(runs: Runs) -> Array:
    """The error in dB, from half-way on."""
    mse = runs.mse.mean(axis=0)
    return DB * np.log(mse[len(mse) // 2 - 1 :])


def _is_settled(tail: Array, most_drift: float) -> bool:
    """Pruned variances fall as 1 / t and the error follows, so two extrapolations must agree."""
    half, late, last = tail[0], tail[len(tail) // 2], tail[-1]
    bend = (2 * last - half) - (4 * last - 3 * late)
    return bool(np.ptp(tail) < most_drift and half - last < _MOST_FALL and abs(bend) < _MOST_BEND)


def _unresolved() -> AssumptionError:
    return AssumptionError(
        "the converged error is set by events too rare to sample; give iterations or raise "
        'samples; for "gvamp", "vamp" ends at nearly the same error'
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


def _extrapolated(values: Array, profile: Profile) -> Array:
    """The last values, moved on by as much as in the second half; NaN if that is over 1 dB."""
    totals = values.mean(axis=0) @ profile.shares
    ratio = totals[-1] / totals[len(totals) // 2 - 1]
    return values[:, -1:] * (ratio if abs(DB * np.log(ratio)) < 1 else np.nan)
