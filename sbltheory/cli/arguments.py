"""Values as they are typed on the command line: ranges, names, files and output paths."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
import numpy as np

from ..fields import Array
from ..files import load

_MOST_STEPS = 1_000_000

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def option_group(*options: Decorator) -> Decorator:
    """One decorator that adds these options, or groups of them, in this order."""

    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def flag(name: str) -> str:
    """A parameter as it is typed."""
    return "--" + name.replace("_", "-")


def at_most_one(**values: Any) -> None:
    """Refuse options that exclude each other; None stands for one that was not given."""
    given = [flag(name) for name, value in values.items() if value is not None]
    if len(given) > 1:
        raise ValueError(f"{given[0]} and {given[1]} cannot be used together")


def split_names(groups: Iterable[str]) -> list[str]:
    """The names in an option that may be repeated, and may hold commas."""
    return [name.strip() for group in groups for name in group.split(",")]


class Values(click.ParamType):
    """``20``, ``0,10,30`` or ``START:STOP:STEP`` with STOP included."""

    name = "values"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> Array:
        try:
            parts = [[float(word) for word in part.split(":")] for part in value.split(",")]
        except ValueError:
            self.fail(f"{value!r} is not a number, a list like 0,10,30 or a range like 0:40:5")
        if not np.isfinite(np.concatenate(parts)).all():
            self.fail(f"{value!r} must be finite")
        return np.concatenate([self._expand(*part) for part in parts])

    def _expand(self, start: float, *rest: float) -> Array:
        if not rest:
            return np.array([start])
        if len(rest) != 2:
            self.fail("a range is START:STOP:STEP, such as 0:40:5")
        stop, step = rest
        steps = (stop - start) / step if step else -1
        if steps < 0 or 0 < steps < 1 - 1e-9:
            self.fail(
                f"steps of {step:g} do not lead from {start:g} to {stop:g}; write START:STOP:STEP"
            )
        if steps > _MOST_STEPS:
            self.fail(f"the range has more than {_MOST_STEPS:,} steps")
        return np.array([float(f"{start + k * step:.14g}") for k in range(int(steps + 1e-9) + 1)])


class OutputFile(click.Path):
    """A file to write, checked before the work starts."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True, path_type=Path)
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        path = Path(str(super().convert(value, param, ctx)))
        if path.suffix.lower() not in self.suffixes:
            self.fail(f"{path} must end in {' or '.join(self.suffixes)}")
        if not path.parent.is_dir():
            self.fail(f"the folder {path.parent} does not exist")
        return path


PLOT_FILE = OutputFile(".png", ".pdf", ".svg", ".eps", ".jpg")


def split_source(source: str) -> tuple[str, str | None]:
    """``FILE:NAME`` picks a variable or a column; a file whose own name has a colon wins."""
    path, colon, name = source.rpartition(":")
    if colon and not Path(source).exists() and Path(path).suffix:
        return path, name
    return source, None


def read_array(option: str, source: str, size: int | None = None) -> Array:
    """The array in ``FILE`` or ``FILE:NAME``; errors name the option."""
    try:
        return load(*split_source(source), size=size)
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from None


def read_vector(option: str, source: str, size: int) -> Array:
    """A row or a column, which should have ``size`` entries."""
    values = read_array(option, source, size)
    if values.size != max(values.shape, default=1):
        raise ValueError(
            f"{option}: {source} has shape {values.shape}, but one row or column is needed; "
            "pick a named column as FILE:NAME"
        )
    return values.ravel()


def refuse_overwriting(sources: list[str | None], outputs: list[Path | None]) -> None:
    """An output must not replace an input."""
    inputs = {Path(split_source(source)[0]).resolve() for source in sources if source}
    for output in outputs:
        if output and output.resolve() in inputs:
            raise ValueError(f"{output} is also an input; choose another name for the output")
