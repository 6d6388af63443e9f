"""Choosing built-in checks by name."""

from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Protocol, TypeVar


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=_Named)


def matching(items: Sequence[Named], patterns: Sequence[str]) -> list[Named]:
    """The items that any pattern names, in their own order; without patterns, all."""
    names = [item.name for item in items]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            close = " or ".join(get_close_matches(pattern, names))
            hint = f"did you mean {close}? " if close else ""
            raise ValueError(
                f"no claim is named {pattern!r}; {hint}`sbltheory validate --list` gives the names"
            )
    return [item for item in items if any(fnmatchcase(item.name, p) for p in patterns or ["*"])]
