"""The results of a run, as tables and as files."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from ..claims.verdict import ClaimResult, Verdict
from ..corrections import CorrectionResult
from ..experiments import ExperimentResult

if TYPE_CHECKING:
    import pandas as pd

_RESULT_COLUMNS = (
    "claim",
    "verdict",
    "control_rejected",
    "basis",
    "gap_ratio",
    "control_gap_ratio",
    "resolution",
    "trials",
    "quick",
    "seed",
    "reason",
)
_KEY_COLUMNS = ("claim", "quantity", "size", "entry", "trials")


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `validate` found: one `ClaimResult` per claim, in ``results``."""

    results: list[ClaimResult]
    quick: bool
    seed: int
    corrections: Sequence[CorrectionResult] = ()
    experiments: Sequence[ExperimentResult] = ()
    is_complete: bool = False
    """Whether everything built in was run, so that the pages show what covers what."""

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """Of each claim, correction and experiment, by name."""
        return (
            {result.claim.name: result.verdict for result in self.results}
            | {result.correction.name: result.verdict for result in self.corrections}
            | {result.experiment.name: result.verdict for result in self.experiments}
        )

    @property
    def passed(self) -> bool:
        """Whether everything is confirmed."""
        return all(verdict == "confirmed" for verdict in self.verdicts.values())

    @property
    def table(self) -> "pd.DataFrame":
        """One row per claim, as in results.csv."""
        import pandas as pd

        rows = [
            (
                result.claim.name,
                result.verdict,
                result.control_rejected,
                result.claim.basis,
                result.gap_ratio,
                result.control_gap_ratio,
                result.resolution,
                sum(trials for _, trials in result.claim.plan(quick=self.quick)),
                self.quick,
                self.seed,
                result.reason,
            )
            for result in self.results
        ]
        return pd.DataFrame(rows, columns=_RESULT_COLUMNS)

    @property
    def values(self) -> "pd.DataFrame":
        """One row per number compared, as in values.csv."""
        import pandas as pd

        rows = [
            (result.claim.name, c.quantity, c.size, entry, c.trials, *numbers)
            for result in self.results
            for c in result.evidence.comparisons
            for entry, numbers in enumerate(
                zip(c.theory, c.simulated, c.stderr, c.tolerance, strict=True), start=1
            )
        ]
        columns = [*_KEY_COLUMNS, "theory", "simulated", "stderr", "tolerance"]
        return pd.DataFrame(rows, columns=columns).astype({"size": "Int64"})

    @property
    def correction_values(self) -> "pd.DataFrame":
        """One row per correction, as in corrections.csv."""
        import pandas as pd

        rows = [
            (r.correction.name, r.verdict, r.correction.quantity, *r.values)
            for r in self.corrections
        ]
        columns = ["correction", "verdict", "quantity", "published", "library", "direct"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def experiment_values(self) -> "pd.DataFrame":
        """One row per point drawn, as in experiments.csv."""
        import pandas as pd

        rows = [
            (result.experiment.name, panel.title, label, len(curve.trials), *point)
            for result in self.experiments
            for panel in result.outcome.panels
            for label, curve in panel.curves.items()
            for point in np.broadcast(
                panel.x, np.nan if curve.theory is None else curve.theory, curve.mean, curve.stderr
            )
        ]
        columns = ["experiment", "panel", "curve", "trials", "x", "theory", "simulated", "stderr"]
        return pd.DataFrame(rows, columns=columns)

    def write(self, out: str | PathLike[str], *, workers: int | None = None) -> None:
        """Write index.html, report.md with figures/, and the tables as CSV into a folder."""
        from sbltheory.files import replacing, write_csv

        from .pages import render

        tables = {"results.csv": self.table, "values.csv": self.values}
        if self.corrections:
            tables["corrections.csv"] = self.correction_values
        if self.experiments:
            tables["experiments.csv"] = self.experiment_values
        pages = render(self, workers)
        folder = Path(out).expanduser()
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        # No file is replaced until all are written, so that a failure cannot mix two runs.
        with ExitStack() as stack:
            staged = {
                name: stack.enter_context(replacing(folder / name)) for name in tables | pages
            }
            for name, table in tables.items():
                write_csv(table, staged[name])
            for name, text in pages.items():
                staged[name].write_text(text, encoding="utf-8", newline="\n")

    def __repr__(self) -> str:
        counts = Counter(self.verdicts.values())
        return ", ".join(f"{counts[verdict]} {verdict}" for verdict in get_args(Verdict))

    def _repr_html_(self) -> str:
        import pandas as pd

        table = pd.DataFrame(self.verdicts.items(), columns=["name", "verdict"])
        return f"<p>{self!r}</p>{table.to_html(index=False)}"
