"""``sbltheory derive``."""

import click

from ..fields import Field


@click.command()
@click.argument("name", required=False)
@click.option(
    "--field", type=click.Choice(["real", "complex"]), default="real", help="[default: real]"
)
@click.option("--latex", is_flag=True, help="Print a LaTeX fragment in place of text.")
def derive(name: str | None, field: Field, latex: bool) -> None:
    """Derive a formula from the log-density, and print the steps. Without NAME, list them.

    \b
    sbltheory derive kalman --field complex --latex
    """
    from sbltheory import symbolic

    if name is None:
        width = max(map(len, symbolic.DERIVATIONS))
        for key, (_, title) in symbolic.DERIVATIONS.items():
            click.echo(f"{key:<{width}}  {title}")
        return
    proof = symbolic.derive(name, field=field)
    click.echo(proof.latex() if latex else str(proof))
