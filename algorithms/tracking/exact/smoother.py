"""A filter pass that a smoother can walk back through, in bounded memory."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from sbltheory import checks
from sbltheory.fields import Array

from ..limits import require_rows
from ..stage import Stage
from .steps import CovarianceStep, has_settled

# The numbers that a pass may hold in matrices before it prefers to compute them twice.
_BUDGET = 2**20


class Pass:
    """Keeps every mean, but the matrices of about ``2 √T`` steps; the rest are recomputed.

    ``first`` is the earliest step that will be walked back to.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        mean: Array,
        form: type[CovarianceStep],
        *,
        budget: int = 0,
        first: int = 0,
    ) -> None:
        self.stages, count, m = stages, len(stages), len(mean)
        checks.dense_size("the covariance of the state", (m, m))
        n = max(len(y) for *_, y in stages)
        require_rows(n)
        length = max(math.isqrt(count), (budget or _BUDGET) // (m * m + n * m + n * n), 1)
        self.means: list[Array] = []
        self.whites: list[Array] = []
        self.log_dets: list[float] = []
        self.kept: list[CovarianceStep | None] = []
        step, log_det = form(*stages[0][:2], np.zeros((m, m))), None
        for t, (motion, sensor, y) in enumerate(stages):
            before, step = step, step.following(motion, sensor) if t else step
            mean, white = step.advance(mean, y)
            if step is not before or log_det is None:
                log_det = step.log_det
            self.means.append(mean)
            self.whites.append(white)
            self.log_dets.append(log_det)
            is_spared = first - 1 <= t < first + length if first else t >= count - length
            is_kept = is_spared or t % length == 0 or step is before
            self.kept.append(step if is_kept else None)

    def steps_backwards(self) -> Iterator[tuple[int, CovarianceStep, CovarianceStep | None]]:
        """Each time from the last, with its step and the step before. It can be walked once."""
        kept = self.kept
        for t in range(len(kept) - 1, -1, -1):
            if t and kept[t - 1] is None:
                start = t - 1
                while (step := kept[start]) is None:
                    start -= 1
                for s in range(start + 1, t):
                    kept[s] = step = step.following(*self.stages[s][:2])
            current = kept.pop()
            assert current is not None
            yield t, current, kept[-1] if t else None


def earlier_spread(step: CovarianceStep, N: Array | None, t: int) -> Array:
    """The message before this step; the same object once a constant model has settled."""
    earlier = step.back_spread(N)
    if step.is_steady and N is not None and t % 4 == 0 and has_settled(earlier, N):
        return N
    return earlier
