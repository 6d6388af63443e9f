"""What a run holds: claims, corrections and experiments, chosen by name."""

from collections import Counter
from collections.abc import Iterable

from ..claims import Claim, builtin_claims
from ..corrections import Correction, builtin_corrections
from ..experiments import Experiment, builtin_experiments
from ..names import matching

Check = Claim | Correction | Experiment


def builtin_checks(*names: str) -> list[Check]:
    """The library's claims, corrections and experiments with these names; by default all.

    >>> [check.name for check in builtin_checks("*-fourier", "trace-*")]
    ['trace-lemma', 'experiment-partial-fourier']
    """
    checks: list[Check] = [*builtin_claims(), *builtin_corrections(), *builtin_experiments()]
    return matching(checks, names)


def choose(given: Check | str | Iterable[Check | str] | None) -> list[Check]:
    if given is None:
        return builtin_checks()
    chosen: dict[int, Check] = {}
    for item in [given] if isinstance(given, Check | str) else given:
        if not isinstance(item, Check | str):
            raise ValueError(f"claims must hold Claim objects and names, got {item!r:.60}")
        for check in builtin_checks(item) if isinstance(item, str) else [item]:
            chosen[id(check)] = check
    if not chosen:
        raise ValueError("claims is empty")
    [(name, count)] = Counter(check.name for check in chosen.values()).most_common(1)
    if count > 1:
        raise ValueError(f"{count} claims are named {name!r}")
    return list(chosen.values())
