"""``sbltheory validate``: test the library's claims against simulation."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from sbltheory.validation import ClaimResult


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    help="Folder for index.html, report.md and results.csv. Without it, verdicts are only printed.",
)
@click.option("--quick", is_flag=True, help="About a second per claim, at a coarser resolution.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="Processes to use; all cores by default. The results do not depend on it.",
)
@click.option("--list", "list_only", is_flag=True, help="List the claims and stop.")
def validate(
    names: tuple[str, ...],
    out: Path | None,
    quick: bool,
    seed: int,
    workers: int | None,
    list_only: bool,
) -> None:
    """Test the library's theorems against simulation.

    NAMES selects claims and may hold wildcards; by default all run. The exit status is 1 unless
    every claim is confirmed.
    """
    from sbltheory import validation

    claims = validation.builtin_claims(*names)
    width = max(len(claim.name) for claim in claims)
    if list_only:
        for claim in claims:
            click.echo(f"{claim.name:{width}}  {claim.basis:9}  {claim.title}")
        return

    def show(result: "ClaimResult") -> None:
        line = f"{result.claim.name:{width}}  {result.verdict:12}  {result.seconds:5.1f} s"
        click.echo(line if result.verdict == "confirmed" else f"{line}  {result.reason}")

    report = validation.validate(
        claims, out=out, quick=quick, seed=seed, workers=workers, on_result=show
    )
    click.echo(f"{report}. Report: {out / 'index.html'}" if out else f"{report}.")
    if not report.passed:
        click.get_current_context().exit(1)
