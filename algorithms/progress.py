"""A running count of iterations, for whoever is waiting."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_BAR: ContextVar[Any] = ContextVar("bar", default=None)


def tick() -> None:
    """Count one iteration, if progress is being shown."""
    if (bar := _BAR.get()) is not None:
        bar.update()


@contextmanager
def showing_progress(label: str) -> Iterator[None]:
    """Show the iterations of this block on standard error."""
    from tqdm import tqdm

    with tqdm(desc=label, unit=" iterations") as bar:
        token = _BAR.set(bar)
        try:
            yield
        finally:
            _BAR.reset(token)
