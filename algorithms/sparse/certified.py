"""The common loop, for methods that end on a certificate and not on a small step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sbltheory.fields import Array

from ..loop import Iterate, Schedule, run
from ..problem import Fit

# With y of norm 1, no meaningful estimate has more energy than this.
_LARGEST = 1e32
_NO_VARIANCE = np.zeros(())


def follow(iterates: Iterator[Array], start: Array, schedule: Schedule) -> Fit:
    """Run ``iterates`` to its end: on a coherent matrix, a small step proves nothing."""
    if schedule.damping not in (None, 1):
        raise ValueError("damping does not apply to the convex, reweighted and greedy methods")

    def step(last: Array, damping: float) -> Iterate:
        new = next(iterates, None)
        x = last if new is None else new
        return Iterate(x, x, _NO_VARIANCE, may_stop=new is None)

    fit, _ = run(step, start, replace(schedule, damping=1.0), scale=_LARGEST)
    if fit.status == "converged":
        # The last pass only found that the iterates had ended.
        steps = fit.iterations - 1
        return replace(fit, iterations=steps, history=fit.history and fit.history[:steps])
    if fit.status == "max_iter" and next(iterates, None) is None:
        return replace(fit, status="converged")
    return fit
