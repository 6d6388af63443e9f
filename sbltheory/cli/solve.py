"""``sbltheory solve``."""

import sys
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from .. import checks
from ..errors import ConvergenceWarning
from ..fields import Array
from .arguments import PLOT_FILE, OutputFile, read_array, read_vector, refuse_overwriting
from .estimates import draw_estimate, largest_components, write_estimate
from .figures import saved_figure
from .model_options import build_prior


@click.command()
@click.argument("matrix", metavar="A")
@click.argument("data", metavar="Y")
@click.option("--method", default="auto", show_default=True, help="Any method of solve.")
@click.option("--noise-var", type=float, help="The noise variance [default: learned].")
@click.option("--noise-cov", metavar="FILE", help="The noise covariance, or its diagonal.")
@click.option("--profile", metavar="FILE", help="Variances of the components [default: learned].")
@click.option("--profile-db", metavar="FILE", help="The same, in decibels.")
@click.option("--rate", type=float, help="With a profile: the share of non-zero components.")
@click.option("--support", metavar="FILE", help="For oracle: m values, non-zero where x is.")
@click.option("--max-iter", type=click.IntRange(1), help="Stop after this many iterations.")
@click.option("--progress/--no-progress", default=None, help="[default: only on a terminal]")
@click.option("--out", type=OutputFile(".npz", ".csv"), help="Write the estimate (.npz, .csv).")
@click.option("--plot", type=PLOT_FILE, help="Write the plot (.png, .pdf, .svg).")
def solve(
    matrix: str,
    data: str,
    method: str,
    noise_var: float | None,
    noise_cov: str | None,
    support: str | None,
    max_iter: int | None,
    progress: bool | None,
    out: Path | None,
    plot: Path | None,
    **prior: Any,
) -> None:
    """Estimate x from y = A x + v, with error bars.

    A and Y are .npy, .npz, .mat or text files; FILE:NAME picks a variable or a column. Y is a row,
    a column, or one column per snapshot.

    \b
    sbltheory solve A.mat y.mat --out x.npz --plot x.png
    sbltheory solve data.mat:A data.mat:y --method fast-sbl --noise-var 1e-3
    """
    from sbltheory import algorithms

    sources = [matrix, data, noise_cov, support, prior["profile"], prior["profile_db"]]
    refuse_overwriting(sources, [out, plot])
    A = checks.array(f"A ({matrix})", read_array("A", matrix), [2])
    y = checks.array(f"y ({data})", read_array("y", data, len(A)), [1, 2])
    told = {
        "prior": _prior(A.shape[1], **prior),
        "noise_var": noise_var,
        "noise_cov": None if noise_cov is None else read_array("--noise-cov", noise_cov),
        "support": None if support is None else _mask(support, A.shape[1]),
    }
    is_shown = sys.stderr.isatty() if progress is None else progress
    with (
        algorithms.showing_progress(method) if is_shown else nullcontext(),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        is_vector = y.size == len(A) == max(y.shape)
        y = y.ravel() if is_vector else y
        estimate = algorithms.solve(A, y, method, max_iter=max_iter, **told)

    # Files first: a reader such as `head` may close the pipe.
    if out:
        write_estimate(estimate, out)
    if plot:
        with saved_figure(plot) as figure:
            draw_estimate(estimate, figure.subplots())
    click.echo(estimate)
    click.echo(largest_components(estimate))
    if estimate.status != "converged":
        click.echo(f'sbltheory: warning: {method} stopped with "{estimate.status}"', err=True)


def _prior(m: int, rate: float | None, **profile: Any) -> Any:
    if not any(profile.values()):
        if rate is not None:
            raise ValueError(
                "--rate needs --profile or --profile-db; without them both are learned"
            )
        return None
    return build_prior(m, rate, **profile)


def _mask(source: str, m: int) -> Array:
    """Indices are not taken, since a file does not say whether they count from 0 or from 1."""
    values = checks.array("--support", read_vector("--support", source, m), [1])
    if len(values) != m:
        raise ValueError(
            f"--support has {len(values)} values, but needs {m}: one per column, not indices"
        )
    return values != 0
