"""An entry in the table of trackers."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from .autoregression import Given
from .online.engine import Engine

_NEEDS = {
    "model": ("prior", "correlation", "noise_var"),
    "prior and noise": ("prior", "noise_var"),
    "nothing": (),
}


@dataclass(frozen=True)
class TrackingMethod:
    """``start(given, depth, **options)`` steps; ``fit(given, A, Y, **options)`` takes a record."""

    start: Callable[..., Engine] | None = None
    fit: Callable[..., Any] | None = None
    told: Literal["model", "prior and noise", "nothing"] = "nothing"
    """What it cannot run without: ``"model"`` is prior, correlation and noise_var."""
    smooths: Literal["exactly", "by its chain", "in hindsight", "never"] = "in hindsight"
    """How it smooths fully. In hindsight is by the exact smoother, with what it has learned."""
    only_multiplies: bool = False
    """Whether products with A and ``|A|²`` serve it, so that a Kronecker product is not formed."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The arguments of ``track`` that must be given."""
        return _NEEDS[self.told]

    def check(self, name: str, given: Given, options: dict[str, Any]) -> None:
        for argument in self.needs:
            if argument in given.learns:
                raise ValueError(
                    f'{argument} must be given for "{name}", which cannot learn it; "auto" does'
                )
        if self.smooths == "never" and len(given.learns) < 3:
            raise ValueError(f'"{name}" uses no prior, correlation or noise_var; leave them out')
        run = self.fit or self.start
        assert run is not None
        parameters = inspect.signature(run).parameters.values()
        known = [one.name for one in parameters if one.kind is one.KEYWORD_ONLY]
        for option in sorted(options.keys() - known):
            listed = f"; it takes {', '.join(known)}" if known else ""
            raise ValueError(f'{option} is not an option of "{name}"{listed}')
