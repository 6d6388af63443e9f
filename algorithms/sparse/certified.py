"""The common loop, for methods that end on a certificate and not on a small step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sbltheory.fields import Array

from ..loop import Schedule, State, iterate
from ..problem import Fit

# With y of norm 1, no meaningful estimate has more energy than this.
_LARGEST = 1e32


def follow(iterates: Iterator[Array], start: Array, schedule: Schedule) -> Fit:
    """Run ``iterates`` to its end, which alone counts as convergence.

    A small step proves nothing on a coherent matrix. So in place of a variance the loop is shown
    a counter, which comes to rest only when the iterates end.
    """
    if schedule.damping not in (None, 1):
        raise ValueError("damping does not apply to the convex, reweighted and greedy methods")

    def step(state: State) -> tuple[State, Array, Array]:
        last, count = state
        x = next(iterates, None)
        state = (last, count) if x is None else (x, count + 1)
        return state, state[0], np.array(_LARGEST * state[1])

    fit = iterate(step, (start, 1), replace(schedule, tol=0.0, damping=1.0))
    if fit.status == "converged":
        # The last pass only found that the iterates had ended.
        steps = fit.iterations - 1
        return replace(fit, iterations=steps, history=fit.history and fit.history[:steps])
    if fit.status == "max_iter" and next(iterates, None) is None:
        return replace(fit, status="converged")
    return fit
