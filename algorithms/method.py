"""An entry in the table of estimators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .problem import Fit


@dataclass(frozen=True)
class Method:
    """``run(problem, schedule, **options)``, where the options come from ``solve``."""

    run: Callable[..., Fit]
    told: Literal["prior and noise", "noise", "nothing"] = "nothing"
    """What ``simulate`` tells it of the model. A method told both cannot run without them."""
    learns: frozenset[str] = frozenset()
    """Which of ``"prior"`` and ``"noise_var"`` it can learn."""
    max_iter: int = 1000
    tol: float = 1e-6
