"""What an experiment is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sbltheory.fields import Array

from ..claims.verdict import Verdict
from ..trials import run_trials


class Curve(NamedTuple):
    """Positive values, drawn in decibels. ``trials`` has a row for each trial."""

    trials: Array
    theory: Array | None = None

    @property
    def mean(self) -> Array:
        return self.trials.mean(axis=0)

    @property
    def stderr_db(self) -> Array:
        return 10 / np.log(10) * self.stderr / self.mean

    @property
    def stderr(self) -> Array:
        return self.trials.std(axis=0, ddof=1) / np.sqrt(len(self.trials))


class Panel(NamedTuple):
    title: str
    x_label: str
    y_label: str
    x: ArrayLike
    curves: dict[str, Curve]
    log_x: bool = False


class Finding(NamedTuple):
    """A sentence with this run's numbers, and whether they bear it out."""

    text: str
    holds: Any


class Outcome(NamedTuple):
    setting: str
    panels: Sequence[Panel] = ()
    findings: Sequence[Finding] = ()


_NOT_RUN = Outcome("")


@dataclass(frozen=True)
class Run:
    """The options of one run."""

    quick: bool
    seed: int
    workers: int | None = None
    progress: bool | None = None

    def trials(
        self, trial: Callable[[np.random.Generator], Mapping[Any, ArrayLike]], count: int
    ) -> dict[Any, Array]:
        """Each of the trial's values, with a first axis for the trials."""
        outcomes = run_trials(
            trial, count, seed=self.seed, workers=self.workers, progress=self.progress
        )
        return {key: np.array([one[key] for one in outcomes]) for key in outcomes[0]}


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """A published experiment: its conclusion, where ours differs, and the code that runs it."""

    name: str
    title: str
    published: str
    difference: str
    outcome: Callable[[Run], Outcome]

    def run(self, run: Run) -> "ExperimentResult":
        outcome = self.outcome(run)
        for finding in outcome.findings:
            if not finding.holds:
                reason = f"This run does not bear out a finding: {finding.text}"
                return ExperimentResult(self, "inconclusive", reason, outcome)
        return ExperimentResult(self, "confirmed", "This run bears out every finding.", outcome)


@dataclass(frozen=True, eq=False)
class ExperimentResult:
    experiment: Experiment
    verdict: Verdict
    reason: str
    outcome: Outcome = _NOT_RUN
    seconds: float = 0.0


def db(ratio: Any) -> Any:
    return 10 * np.log10(ratio)


def worst_gap(*curves: Curve) -> float:
    """The largest distance of a mean from its theory, in decibels."""
    return max(abs(db(curve.mean / curve.theory)).max() for curve in curves)


def follows_theory(*curves: Curve, bias_db: float) -> bool:
    """Whether every mean is within a bias and Student's 1-in-2000 interval of its theory."""
    from scipy.special import stdtrit

    return all(
        np.all(
            abs(db(curve.mean / curve.theory))
            <= bias_db + stdtrit(len(curve.trials) - 1, 1 - 1 / 4000) * curve.stderr_db
        )
        for curve in curves
    )
