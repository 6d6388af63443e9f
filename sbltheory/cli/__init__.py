"""The ``sbltheory`` command: a thin layer over the library."""

import sys
from collections.abc import Sequence
from importlib import import_module

import click

from .. import __version__
from ..errors import ConvergenceError

BAD_INPUT = 2
INTERRUPTED = 130

# Each command's module, and its line in --help.
_COMMANDS = {
    "convergence": ("convergence", "Whether SAVE, BP and GAMP converge on a matrix."),
    "curve": ("curve", "Predicted MSE over a sweep, with simulation on request."),
    "derive": ("derive", "A formula's derivation, checked by SymPy."),
    "identify": ("identify", "What can be learned, and from how many snapshots."),
    "require": ("design", "The fewest measurements or the lowest SNR for an error."),
    "solve": ("solve", "An estimate of x from files, with error bars."),
    "threshold": ("design", "The least n/m for exact recovery."),
    "validate": ("validate", "The report of theorems against simulation."),
}


class _LazyGroup(click.Group):
    """Lists its commands by their summaries, and imports only the one that runs."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        command = getattr(import_module(f"{__name__}.{_COMMANDS[name][0]}"), name) if name else None
        return name, command, rest


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, short_help=line) for name, (_, line) in _COMMANDS.items()],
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
