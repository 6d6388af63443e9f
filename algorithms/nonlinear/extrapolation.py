"""Jumps along one slowly settling direction.

Signs say nothing about the norm of x, so only the prior pulls it into place, by a part in a
thousand per iteration, long after everything else has settled.
"""

import numpy as np

from ..loop import PLAIN_ITERATIONS, Iterate, Schedule, State, Step, blend, run
from ..problem import Fit

_INTERVAL = 15
_ALIGNED = 0.995
_LONGEST_JUMP = 0.05


def iterate_with_jumps(step: Step, start: State, schedule: Schedule, caution: float) -> Fit:
    """Repeat ``step``; when its moves line up and shrink geometrically, add up those to come.

    ``caution`` damps every step unless the schedule sets the damping.
    """

    def jumping_step(outer: tuple[State, np.ndarray, int], damping: float) -> Iterate:
        old, last_move, count = outer
        proposed, mean, variance = step(old)
        share = 1.0 if old is start else damping * (1.0 if schedule.damping else caution)
        move = share * (proposed[0] - old[0])
        if schedule.damping is None and count >= PLAIN_ITERATIONS and count % _INTERVAL == 0:
            size, last_size = np.linalg.norm(move), np.linalg.norm(last_move)
            if np.vdot(move, last_move).real > _ALIGNED * size * last_size and size < last_size:
                longest = _LONGEST_JUMP * np.linalg.norm(old[0]) / size
                share *= max(min(last_size / (last_size - size), longest), 1)
        new = tuple(blend(a, b, share) for a, b in zip(old, proposed, strict=True))
        # The parts of a state that are not columns are variances.
        if any(np.ndim(value) < 2 and not np.all(value > 0) for value in new):
            new = proposed
        return Iterate((new, move, count + 1), mean, variance)

    return run(jumping_step, (start, start[0], 0), schedule, restarts=True)[0]
