"""``sbltheory validate``: test the library's claims against simulation."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from .arguments import flag
from .prediction_options import model_and_options, prediction_options


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--out",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    help="Folder for index.html, report.md and results.csv. Without it, verdicts are only printed.",
)
@click.option("--quick", is_flag=True, help="Fewer trials, at a coarser resolution.")
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="Processes to use; all cores by default. The results do not depend on it.",
)
@click.option("--list", "list_only", is_flag=True, help="List the claims and stop.")
@click.option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run on.")
@prediction_options
def validate(
    names: tuple[str, ...],
    out: Path | None,
    quick: bool,
    workers: int | None,
    list_only: bool,
    cluster: str | None,
    **given: Any,
) -> None:
    """Test the library's theorems against simulation.

    NAMES selects claims, corrections and experiments, and may hold wildcards; by default all run.
    With --matrix and the options after it, the report is on your own model, and NAMES are methods.
    The exit status is 1 unless all are confirmed.
    """
    from sbltheory import validation

    is_own = given["matrix"] is not None
    if is_own:
        model, options = model_and_options(given, default_snr_db="0:30:10")
        claims: Sequence[Any] = validation.model_claims(model, names or None, **options)
    else:
        for name in given.keys() - {"seed"}:
            if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT:
                raise ValueError(f"{flag(name)} describes a model, and needs --matrix")
        claims = validation.builtin_checks(*names)
    width = max(len(claim.name) for claim in claims)
    if list_only:
        for claim in claims:
            click.echo(f"{claim.name:{width}}  {getattr(claim, 'basis', ''):9}  {claim.title}")
        return

    in_order = iter(claims)

    def show(result: Any) -> None:
        line = f"{next(in_order).name:{width}}  {result.verdict:12}  {result.seconds:5.1f} s"
        click.echo(line if result.verdict == "confirmed" else f"{line}  {result.reason}")

    report = validation.validate(
        claims if names or is_own else None,
        out=out,
        quick=quick,
        seed=given["seed"],
        workers=workers,
        cluster=cluster,
        on_result=show,
    )
    click.echo(f"{report}. Report: {out / 'index.html'}" if out else f"{report}.")
    if not report.passed:
        click.get_current_context().exit(1)
