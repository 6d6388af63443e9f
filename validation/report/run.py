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
from ..trials import on_cluster, parallel_map
from .report import Report
from .selection import Check, choose

# Fewer quick claims than this finish before worker processes have paid for their start.
_PARALLEL_QUICK_CLAIMS = 5
_PARALLEL_CLAIMS = 20


def validate(
    claims: Check | str | Iterable[Check | str] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    cluster: Any = None,
    progress: bool | None = None,
    on_result: Callable[[Any], object] | None = None,
) -> Report:
    """Check claims and, if ``out`` names a folder, write the report there.

    ``claims`` holds your own `Claim` objects, and names of built-in claims, corrections and
    experiments; ``None`` is every built-in one. One whose code raises is inconclusive, with the
    error as its reason, and the others still run; `check` gives a claim's traceback.
    ``on_result`` is called as each finishes.
    The results are the same for any ``workers``, and on a Dask ``cluster``.

    >>> validate("trace-lemma", quick=True)
    1 confirmed, 0 refuted, 0 inconclusive
    """
    chosen = choose(claims)
    check_options(seed, workers)
    if out is not None:
        Path(out).expanduser().mkdir(parents=True, exist_ok=True)
    run = partial(_check_or_explain, quick=quick, seed=seed)
    results = []
    with on_cluster(cluster):
        # With many claims, or ones too short to split, workers take whole claims and not trials.
        if len(chosen) >= (_PARALLEL_QUICK_CLAIMS if quick else _PARALLEL_CLAIMS):
            alone = partial(run, workers=1, progress=False)
            finished = parallel_map(alone, chosen, workers, batch_size=1)
        else:
            finished = (run(claim, workers=workers, progress=progress) for claim in chosen)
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
        report.write(out, workers=workers)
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
