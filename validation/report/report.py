"""The results of a run, as tables and as files."""

from collections import Counter
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from ..claims.verdict import ClaimResult, Verdict

if TYPE_CHECKING:
    import pandas as pd

_KEY_COLUMNS = ("claim", "quantity", "size", "entry", "trials")


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `validate` found: one `ClaimResult` per claim, in ``results``."""

    results: list[ClaimResult]
    quick: bool
    seed: int

    @property
    def passed(self) -> bool:
        """Whether every claim is confirmed."""
        return all(result.verdict == "confirmed" for result in self.results)

    @property
    def table(self) -> "pd.DataFrame":
        """One row per claim, as in results.csv."""
        import pandas as pd

        return pd.DataFrame(
            {
                "claim": result.claim.name,
                "verdict": result.verdict,
                "control_rejected": result.control_rejected,
                "basis": result.claim.basis,
                "gap_ratio": result.gap_ratio,
                "control_gap_ratio": result.control_gap_ratio,
                "resolution": result.resolution,
                "trials": sum(trials for _, trials in result.claim.plan(quick=self.quick)),
                "quick": self.quick,
                "seed": self.seed,
                "reason": result.reason,
            }
            for result in self.results
        )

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

    def write(self, out: str | PathLike[str]) -> None:
        """Write index.html, report.md with figures/, results.csv and values.csv into a folder."""
        from sbltheory.files import replacing, write_csv

        from .pages import render

        folder = Path(out).expanduser()
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        write_csv(self.table, folder / "results.csv")
        write_csv(self.values, folder / "values.csv")
        for name, text in render(self).items():
            with replacing(folder / name) as temporary:
                temporary.write_text(text, encoding="utf-8", newline="\n")

    def __repr__(self) -> str:
        counts = Counter(result.verdict for result in self.results)
        return ", ".join(f"{counts[verdict]} {verdict}" for verdict in get_args(Verdict))
