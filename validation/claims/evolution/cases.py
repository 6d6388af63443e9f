"""Claims of one form: the predicted error of an estimator equals its error on draws of a model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import sbltheory as sbl
from sbltheory.fields import abs2

from ...quiet import solve_quietly


@dataclass(frozen=True)
class Case:
    """An estimator on a model, to its end or for some iterations."""

    model: sbl.Model
    method: str
    iterations: int | None = None
    assumed: sbl.Model | None = None
    penalty: float | None = None

    def predicted(self) -> float:
        options = {"iterations": self.iterations, "assumed": self.assumed, "penalty": self.penalty}
        return sbl.predict(self.model, self.method, **options).mse  # type: ignore[arg-type]

    def measured(self, rng: np.random.Generator) -> float:
        draw, believed = self.model.sample(rng), self.assumed or self.model
        options: dict[str, Any] = {"prior": believed.prior, "noise_var": believed.noise_var}
        if self.penalty:
            options = {"penalty": self.penalty}
        if self.iterations:
            options |= {"max_iter": self.iterations, "damping": 1.0}
        output = self.model.output
        mean = solve_quietly(
            draw.A,
            draw.y,
            self.method,
            output=output,
            field=self.model.field,
            tol=1e-3,
            **options,
        ).mean
        if output is not None and output.hides_phase:
            mean = mean * np.exp(1j * np.angle(np.vdot(mean, draw.x)))
        return float(abs2(mean - draw.x).mean())


Cases = Callable[[int], dict[str, Case]]


def comparison(cases: Cases) -> dict[str, Any]:
    """The ``theory``, ``simulation`` and ``axis`` of a claim, from the cases at each size."""
    return {
        "theory": predictions(cases),
        "simulation": lambda m, rng: {"mse": [case.measured(rng) for case in cases(m).values()]},
        "axis": tuple(cases(20)),
    }


def predictions(cases: Cases, change: Callable[[Case], Case] = replace) -> Callable[[int], Any]:
    """The theory, after a change to each case; that gives a control."""
    return lambda m: {"mse": [change(case).predicted() for case in cases(m).values()]}
