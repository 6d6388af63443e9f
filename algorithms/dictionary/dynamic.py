"""Dictionary learning with AR(1) coefficients."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from sbltheory.fields import abs2

from ..tracking.autoregression import inside_circle
from .alternation import Outcome, Scheme, Stage, alternate
from .coefficients import exact
from .posterior import Posterior, penalty, with_fewer_atoms, with_mackay_step, with_more_atoms
from .state import Dictionary, Task

# Enough steps with the smoother to tell which first search did better.
_TRIAL_STEPS = 6


def tracked(
    task: Task,
    scheme: Scheme,
    static: Callable[[Task], Outcome],
    correlation: complex | None,
    max_iter: int,
) -> Outcome:
    """Find the atoms as if the snapshots were independent, then alternate with a smoother.

    Slow coefficients look correlated with each other in a short record, which misleads that first
    search. Their innovations do not, but are weaker against the noise. So both are tried.
    """
    Y = task.Y
    pooled = np.vdot(Y[:, :-1], Y[:, 1:]) / abs2(Y).sum() if correlation is None else correlation
    views = [task]
    innovations = Y[:, 1:] - pooled * Y[:, :-1]
    if abs(pooled) > 0.5 and task.snapshots > 2 and innovations.any():
        innovations = innovations / np.sqrt(abs2(innovations).mean())
        views.append(replace(task, Y=innovations, snapshots=task.snapshots - 1, noise_var=None))
    follow = partial(alternate, task, scheme, learns_correlation=correlation is None)
    firsts, trials = [static(view) for view in views], []
    for first in firsts:
        posterior = _on_record(task, first.stage.dictionary)
        dictionary, mean = posterior.dictionary, posterior.mean
        if not dictionary.size:
            trials.append(Outcome(Stage(dictionary, posterior.belief), "converged", 0))
            continue
        own = (mean[:, 1:] * mean[:, :-1].conj()).sum(axis=1) / posterior.energies
        f = inside_circle(own) if correlation is None else np.full(len(own), correlation, Y.dtype)
        trials.append(follow(dictionary, _TRIAL_STEPS, correlation=f))
    steps = sum(outcome.iterations for outcome in firsts + trials)
    best = int(np.argmax([_score(task, trial) for trial in trials]))
    stage, status, _ = trials[best]
    if status == "max_iter":
        stage, status, more = follow(stage.dictionary, max_iter, correlation=stage.correlation)
        steps += more
    return Outcome(stage, firsts[best].status if status == "converged" else status, steps)


def _on_record(task: Task, dictionary: Dictionary) -> Posterior:
    """The same columns, with the atoms, variances and noise that suit the data themselves."""
    posterior = Posterior(task, replace(dictionary, doubts={}))
    for _ in range(3):
        posterior = with_mackay_step(posterior)
    return with_fewer_atoms(with_mackay_step(with_more_atoms(posterior, dictionary.size)))


def _score(task: Task, outcome: Outcome) -> float:
    dictionary, _, correlation, _ = outcome.stage
    evidence = exact(task, replace(dictionary, doubts={}), correlation).log_evidence
    assert evidence is not None
    return evidence - penalty(task, dictionary)
