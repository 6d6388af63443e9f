"""Check many claims and collect the results."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ..claims import Claim, ClaimResult, builtin_claims, check
from ..claims.evidence import Evidence
from ..claims.verdict import check_options
from .report import Report

# Fewer quick claims than this finish before worker processes have paid for their start.
_PARALLEL_CLAIMS = 5


def validate(
    claims: Claim | str | Iterable[Claim | str] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    progress: bool | None = None,
    on_result: Callable[[ClaimResult], object] | None = None,
) -> Report:
    """Check claims and, if ``out`` names a folder, write the report there.

    ``claims`` holds your own `Claim` objects and names of built-in ones; ``None`` is every
    built-in one. A claim whose code raises is inconclusive, with the error as its reason, and the
    others still run; `check` gives the traceback. ``on_result`` is called as each claim finishes.
    The results are the same for any ``workers``.

    >>> validate("trace-lemma", quick=True)
    1 confirmed, 0 refuted, 0 inconclusive
    """
    from joblib import Parallel, delayed

    chosen = _choose(claims)
    check_options(seed, workers)
    if out is not None:
        Path(out).expanduser().mkdir(parents=True, exist_ok=True)
    run = partial(_check_or_explain, quick=quick, seed=seed)
    # Quick claims are too short to split, so workers take whole claims; otherwise they take trials.
    if quick and len(chosen) >= _PARALLEL_CLAIMS:
        jobs = (delayed(run)(claim, workers=1, progress=False) for claim in chosen)
        finished = Parallel(workers or -1, return_as="generator", batch_size=1)(jobs)
    else:
        finished = (run(claim, workers=workers, progress=progress) for claim in chosen)
    results = []
    for result in finished:
        results.append(result)
        if on_result:
            on_result(result)
    report = Report(results, quick=quick, seed=seed)
    if out is not None:
        report.write(out)
    return report


def _choose(claims: Claim | str | Iterable[Claim | str] | None) -> list[Claim]:
    if claims is None:
        return builtin_claims()
    chosen: dict[int, Claim] = {}
    for item in [claims] if isinstance(claims, Claim | str) else claims:
        if not isinstance(item, Claim | str):
            raise ValueError(f"claims must hold Claim objects and names, got {item!r:.60}")
        for claim in builtin_claims(item) if isinstance(item, str) else [item]:
            chosen[id(claim)] = claim
    if not chosen:
        raise ValueError("claims is empty")
    [(name, count)] = Counter(claim.name for claim in chosen.values()).most_common(1)
    if count > 1:
        raise ValueError(f"{count} claims are named {name!r}")
    return list(chosen.values())


def _check_or_explain(claim: Claim, **options: Any) -> ClaimResult:
    start = time.perf_counter()
    try:
        return check(claim, **options)
    except Exception as error:
        reason = f"It could not be run. {type(error).__name__}: {error}"
        return ClaimResult(claim, "inconclusive", reason, Evidence(), time.perf_counter() - start)
