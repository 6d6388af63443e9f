"""Figures that the commands write."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def saved_figure(path: Path) -> Iterator["Figure"]:
    """Yield an empty figure, which replaces ``path`` if the block succeeds. Needs no display."""
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    yield figure
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=150)
