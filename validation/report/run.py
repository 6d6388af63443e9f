"""Check many claims and collect the results."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from ..claims import Claim, ClaimResult, check
from ..claims.evidence import Evidence
from ..claims.verdict import check_options
from ..corrections import Correction, CorrectionResult
from ..experiments import ExperimentResult
from ..experiments.experiment import Run
from .report import Report
from .selection import Check, choose

# Fewer quick claims than this finish before worker processes have paid for their start.
_PARALLEL_CLAIMS = 5


def validate(
    claims: Check | str | Iterable[Check | str] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    progress: bool | None = None,
    on_result: Callable[[Any], object] | None = None,
) -> Report:
    """Check claims and, if ``out`` names a folder, write the report there.

    ``claims`` holds your own `Claim` objects, and names of built-in claims, corrections and
    experiments; ``None`` is every built-in one. One whose code raises is inconclusive, with the
    error as its reason, and the others still run; `check` gives a claim's traceback.
    ``on_result`` is called as each finishes.
    The results are the same for any ``workers``.

    >>> validate("trace-lemma", quick=True)
    1 confirmed, 0 refuted, 0 inconclusive
    """
    from joblib import Parallel, delayed

    chosen = choose(claims)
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
    report = Report(
        [result for result in results if isinstance(result, ClaimResult)],
        quick=quick,
        seed=seed,
        corrections=[result for result in results if isinstance(result, CorrectionResult)],
        experiments=[result for result in results if isinstance(result, ExperimentResult)],
        is_complete=claims is None,
    )
    if out is not None:
        report.write(out)
    return report


def _check_or_explain(
    item: Check, **options: Any
) -> ClaimResult | CorrectionResult | ExperimentResult:
    start = time.perf_counter()
    result: ClaimResult | CorrectionResult | ExperimentResult
    try:
        if isinstance(item, Claim):
            return check(item, **options)
        result = item.run() if isinstance(item, Correction) else item.run(Run(**options))
    except Exception as error:
        reason = f"It could not be run. {type(error).__name__}: {error}"
        if isinstance(item, Claim):
            result = ClaimResult(item, "inconclusive", reason, Evidence(), 0)
        elif isinstance(item, Correction):
            result = CorrectionResult(item, "inconclusive", reason)
        else:
            result = ExperimentResult(item, "inconclusive", reason)
    return replace(result, seconds=time.perf_counter() - start)
