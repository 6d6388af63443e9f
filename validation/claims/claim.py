"""What a claim is made of."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

# Returns a number, a vector, or a dict of them with one entry per quantity.
Values = Callable[..., Any]
Trials = int | Mapping[int, int]

# Below this a standard error is itself too uncertain to judge by.
MIN_TRIALS = 30
_QUICK_SHARE = 20


@dataclass(frozen=True)
class Control:
    """A plausible wrong variant of a claim, which the claim's own test must reject.

    Give a wrong ``theory`` or a wrong ``simulation``. It is called like the claim's own, and may
    return only the quantities that it gets wrong.
    """

    description: str
    theory: Values | None = None
    simulation: Values | None = None

    def __post_init__(self) -> None:
        if (self.theory is None) == (self.simulation is None):
            raise ValueError("a control needs either a wrong theory or a wrong simulation")


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A statement, the values that it predicts, and an experiment that could contradict it.

    ``theory`` and ``simulation`` return a number, a vector, or a dict of them that names several
    quantities. The claim is that the mean of the simulation's trials equals the theory.
    ``trials`` decides how the two are called:

    ====================  ================  =========================
    ``trials``            ``theory``        ``simulation``
    ====================  ================  =========================
    ``None``              ``theory()``      ``simulation()``, once
    a count               ``theory()``      ``simulation(rng)``
    ``{size: count}``     ``theory(size)``  ``simulation(size, rng)``
    ====================  ================  =========================

    Parameters
    ----------
    name
        Lower-case letters, digits and hyphens. It selects the claim and seeds its trials.
    statement, hypotheses, experiment, title
        Plain text: what is claimed, when it holds, what is run, and a heading.
    formulas
        LaTeX without dollar signs, one line each, in the subset that matplotlib draws.
    steps
        Returns a derivation for the report: pairs of a sentence and a line of such LaTeX. It is
        called only when the report is written.
    basis
        ``"proved"``, or ``"heuristic"`` if only simulation supports the statement.
    quick_trials
        The ``trials`` of a quick run; a twentieth of them by default.
    finite_size
        ``finite_size(size)`` bounds the relative bias that a limit theorem leaves at that size:
        one number, or a dict by quantity. Fix it before the run.
    rates
        By quantity, an exponent r: one trial's distance from the theory falls at least as fast
        as ``size**-r``. A lone unnamed quantity is called ``"value"``.
    relation
        For a bound, whether the simulation is ``"at least"`` or ``"at most"`` the theory.
    rtol
        The relative error allowed for rounding and for stopping rules.
    axis
        What the entries of a vector run over, for the figure; or one name for each.
    """

    name: str
    statement: str
    hypotheses: str
    basis: Literal["proved", "heuristic"]
    theory: Values
    simulation: Values
    control: Control
    trials: Trials | None = None
    quick_trials: Trials | None = None
    finite_size: Callable[[int], float | Mapping[str, float]] | None = None
    rates: Mapping[str, float] = field(default_factory=dict)
    relation: Literal["equal", "at least", "at most"] = "equal"
    rtol: float = 1e-9
    title: str = ""
    experiment: str = ""
    formulas: Sequence[str] = ()
    steps: Callable[[], Sequence[tuple[str, str]]] | None = None
    axis: str | Sequence[str] = "entry"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", self.name):
            raise ValueError(
                f"name must be 1 to 80 lower-case letters, digits and hyphens, got {self.name!r}"
            )
        if self.basis not in ("proved", "heuristic"):
            raise ValueError(f"basis must be 'proved' or 'heuristic', got {self.basis!r}")
        if self.relation not in ("equal", "at least", "at most"):
            raise ValueError(
                f"relation must be 'equal', 'at least' or 'at most', got {self.relation!r}"
            )
        if not isinstance(self.control, Control):
            raise ValueError("control must be a Control: a wrong variant that the test must reject")
        if not 0 <= self.rtol < 1:
            raise ValueError(f"rtol must be at least 0 and below 1, got {self.rtol}")
        if not all(rate > 0 for rate in self.rates.values()):
            raise ValueError(f"rates must be positive exponents, got {dict(self.rates)}")
        if isinstance(self.formulas, str):
            object.__setattr__(self, "formulas", (self.formulas,))
        if not (self.steps is None or callable(self.steps)):
            raise ValueError("steps must be a function that returns (sentence, LaTeX) pairs")
        self._check_trials()

    def __repr__(self) -> str:
        return f"Claim({self.name}, {self.basis}: {self.title or self.statement})"

    def _check_trials(self) -> None:
        if self.quick_trials is not None and (
            self.trials is None or isinstance(self.quick_trials, Mapping) != self.has_sizes
        ):
            raise ValueError("quick_trials must have the same form as trials")
        if self.finite_size is not None and not self.has_sizes:
            raise ValueError("finite_size needs sizes: give trials as {size: count}")
        for argument, quick in (("trials", False), ("quick_trials", True)):
            given = getattr(self, argument)
            numbers = [*given, *given.values()] if isinstance(given, Mapping) else [given]
            if given is not None and not (
                numbers and all(isinstance(n, int | np.integer) and n > 0 for n in numbers)
            ):
                raise ValueError(f"{argument} must hold positive integers, got {given}")
            if self.rates and len(self.plan(quick=quick)) < 2:
                raise ValueError(f"rates need two sizes or more in {argument}")

    @property
    def is_sampled(self) -> bool:
        return self.trials is not None

    @property
    def has_sizes(self) -> bool:
        return isinstance(self.trials, Mapping)

    def plan(self, *, quick: bool = False) -> list[tuple[int | None, int]]:
        """The sizes to run, smallest first, each with its number of trials."""
        trials = self.quick_trials if quick and self.quick_trials else self.trials
        plan: list[tuple[int | None, int]] = (
            [*sorted(trials.items())] if isinstance(trials, Mapping) else [(None, trials or 1)]
        )
        if quick and not self.quick_trials:
            return [(size, min(n, max(n // _QUICK_SHARE, MIN_TRIALS))) for size, n in plan]
        return plan
