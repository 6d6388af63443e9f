"""The ``sbltheory`` command: a thin layer over the library."""

import sys
from collections.abc import Sequence

import click

from .. import __version__
from ..errors import ConvergenceError
from .convergence import convergence
from .curve import curve
from .derive import derive
from .design import require, threshold
from .identify import identify
from .solve import solve
from .validate import validate

BAD_INPUT = 2
INTERRUPTED = 130


@click.group(
    commands=[convergence, curve, derive, identify, require, solve, threshold, validate],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def sbltheory() -> None:
    """Theory of sparse Bayesian learning: predicted errors, and simulations that check them.

    Exit status: 0 done, 1 a claim failed, 2 bad input.
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and turn bad input into one line on standard error."""
    try:
        return sbltheory.main(arguments, "sbltheory", standalone_mode=False) or 0
    except click.Abort:
        return INTERRUPTED
    except click.exceptions.NoArgsIsHelpError as request:
        click.echo(request.format_message())
        return 0
    except click.ClickException as error:
        message = error.format_message()
    except (ValueError, OSError, ConvergenceError, MemoryError) as error:
        message = str(error) or type(error).__name__
    print("sbltheory: error:", *message.split(), file=sys.stderr)
    return BAD_INPUT
