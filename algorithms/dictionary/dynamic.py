"""Dictionary learning with AR(1) coefficients."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sbltheory.fields import abs2

from ..tracking.autoregression import inside_circle
from .alternation import Outcome, Scheme, Stage, alternate
from .coefficients import exact
from .posterior import Posterior, penalty, with_fewer_atoms, with_mackay_step, with_more_atoms
from .state import Dictionary, Task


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
    outcomes = []
    for view in views:
        first = static(view)
        posterior = _on_record(task, first.stage.dictionary)
        dictionary, mean = posterior.dictionary, posterior.mean
        if not dictionary.size:
            outcomes.append(first._replace(stage=Stage(dictionary, posterior.belief)))
            continue
        own = (mean[:, 1:] * mean[:, :-1].conj()).sum(axis=1) / posterior.energies
        f = inside_circle(own) if correlation is None else np.full(len(own), correlation, Y.dtype)
        found = alternate(
            task,
            scheme,
            dictionary,
            max_iter,
            correlation=f,
            learns_correlation=correlation is None,
        )
        status = first.status if found.status == "converged" else found.status
        outcomes.append(Outcome(found.stage, status, first.iterations + found.iterations))
    return max(outcomes, key=lambda outcome: _score(task, outcome))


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
