"""What ``convergence`` returns."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Behaviour:
    """One iteration on one matrix. In the long run, a sweep multiplies the error by ``radius``."""

    options: dict[str, Any]
    """The arguments with which ``solve`` runs exactly this iteration."""
    radius: float
    """The spectral radius of a sweep of the means; inf if the variances already fail."""
    cure: dict[str, float] | None = None
    """If it diverges: a ``loading`` or a ``damping`` with which it converges, if there is one."""
    cured_radius: float | None = None

    @property
    def converges(self) -> bool:
        return self.radius < 1

    @property
    def sweeps_per_digit(self) -> float:
        """How many sweeps divide the error by ten, after the cure if one is needed."""
        radius = self.radius if self.cured_radius is None else self.cured_radius
        if not radius < 1:
            return math.inf
        return max(-1 / math.log10(radius), 1.0) if radius else 1.0

    def verdict(self) -> str:
        if self.converges:
            loading = self.options.get("loading")
            return f"converges with loading={loading:g}" if loading else "converges"
        if self.cure is None:
            cause = "its variances fail" if math.isinf(self.radius) else "no damping found"
            return f"diverges; {cause}"
        ((name, value),) = self.cure.items()
        return f"diverges; {name}={value:g} cures it"


@dataclass(frozen=True, repr=False)
class Convergence:
    """A ``Behaviour`` for each scheme, by name, and what the matrix itself shows."""

    schemes: dict[str, Behaviour]
    coherence: float
    """The largest magnitude of the cosine between two columns."""
    walk_radius: float
    """Pairwise BP is sure to converge if this is below 1 (walk-summability)."""
    least_loading: float
    """Parallel SAVE converges if and only if its ``loading`` is above this."""
    setting: str

    def __getitem__(self, name: str) -> Behaviour:
        return self.schemes[name]

    def __repr__(self) -> str:
        lines = [
            self.setting,
            f"coherence {self.coherence:.3g}, walk radius {self.walk_radius:.3g}, "
            f"least loading {self.least_loading:.3g}",
            f"{'scheme':<15} {'radius':>11} {'sweeps/digit':>13}  verdict",
        ]
        for name, scheme in self.schemes.items():
            sweeps = scheme.sweeps_per_digit
            rate = "-" if math.isinf(sweeps) else f"{sweeps:.{int(sweeps < 100)}f}"
            lines.append(f"{name:<15} {_radius(scheme.radius):>11} {rate:>13}  {scheme.verdict()}")
        return "\n".join(lines)


def _radius(value: float) -> str:
    """Next to 1, the distance from 1 is what matters."""
    if math.isinf(value):
        return "-"
    return f"1 - {1 - value:.1e}" if 0 < 1 - value < 1e-3 else f"{value:.4g}"
