"""What a correction is made of, and how its counter-example is judged."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..claims.verdict import Verdict

# The published value must miss by this many tolerances, so that no rounding explains it.
_MARGIN = 3


class Values(NamedTuple):
    """One quantity by three routes. ``direct`` shares no code with ``library``."""

    published: float
    library: float
    direct: float


_NOT_RUN = Values(math.nan, math.nan, math.nan)


class Form(NamedTuple):
    """A statement in plain text, and one line of LaTeX."""

    words: str
    formula: str


@dataclass(frozen=True, kw_only=True)
class Correction:
    """A published form, the right one, and a small case that tells them apart.

    ``relation`` is what the publication says of the true value, relative to ``published``.
    """

    name: str
    title: str
    source: str
    published: Form
    right: Form
    example: str
    quantity: str
    values: Callable[[], Values]
    relation: Literal["equal", "at least"] = "equal"
    rtol: float = 1e-6

    def run(self) -> "CorrectionResult":
        values = Values(*map(float, self.values()))
        tolerance = self.rtol * max(abs(values.direct), abs(values.library))
        miss = values.published - values.direct
        if not (math.isfinite(tolerance) and abs(values.library - values.direct) <= tolerance):
            reason = "The library and the direct computation disagree."
            return CorrectionResult(self, "refuted", reason, values)
        if not (abs(miss) if self.relation == "equal" else miss) > _MARGIN * tolerance:
            reason = "The example does not contradict the published form."
            return CorrectionResult(self, "inconclusive", reason, values)
        reason = "The library agrees with the direct computation, and the published form does not."
        return CorrectionResult(self, "confirmed", reason, values)


@dataclass(frozen=True)
class CorrectionResult:
    correction: Correction
    verdict: Verdict
    reason: str
    values: Values = _NOT_RUN
    seconds: float = 0.0
