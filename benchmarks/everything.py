"""Time every public function, method and command at two sizes, on fresh inputs, with peak memory.

Usage: python benchmarks/everything.py [WORD ...] [--seed N] [--baseline SCRIPT] [--out FILE.csv]
Words pick the jobs whose group or name holds one of them. Needs the `benchmarks` extra.
"""

import argparse
import contextlib
import os
import secrets
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.linalg  # noqa: F401  (loads the BLAS that is limited below)
from jobs import Command, Job, all_jobs, plain
from threadpoolctl import threadpool_limits

_SECONDS_PER_TIMING = 0.4


def timed(run: Callable[[], Any]) -> tuple[Any, float]:
    """The result and the least time, over at least two runs unless one takes seconds."""
    times: list[float] = []
    while sum(times) < _SECONDS_PER_TIMING or (len(times) < 2 and sum(times) < 2):
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return result, min(times)


def peak_megabytes(run: Callable[[], Any]) -> float:
    """Of a command, its whole process; of a call, what it allocates through Python and NumPy."""
    if isinstance(run, Command):
        return run.peak_bytes() / 1e6
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def measure(job: Job, yardsticks: dict[Callable[[], Any], tuple[Any, float]]) -> dict[str, Any]:
    result, seconds = timed(job.run)
    peer = job.peer
    if peer.run not in yardsticks:
        yardsticks[peer.run] = timed(peer.run)
    expected, peer_seconds = yardsticks[peer.run]
    if job.rtol:
        scale = job.rtol * np.abs(expected).max() if job.is_signed else 0
        np.testing.assert_allclose(
            getattr(result, "mse", result), expected, rtol=job.rtol, atol=scale
        )
    return {
        "ms": 1e3 * seconds,
        "peak_mb": peak_megabytes(job.run),
        "peer": peer.name,
        "same_job": peer.same_job,
        "peer_ms": 1e3 * peer_seconds,
        "ratio": peer_seconds / seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--baseline", type=Path, help="a script whose mse_curve() is B")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    if options.baseline:
        plain.use_baseline(options.baseline)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    warnings.simplefilter("ignore")
    print(f"Seed {options.seed}. A peer in brackets does another job, and only sets a scale.")
    print(f"{'job':<44}{'size':<20}{'ms':>9}{'MB':>8}  {'peer/ours':>9}  peer")

    rows, yardsticks = [], {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), threadpool_limits(1):
        for group, size, job in all_jobs(options.seed):
            if options.words and not any(word in f"{group} {job.name}" for word in options.words):
                continue
            row = measure(job, yardsticks)
            rows.append({"group": group, "job": job.name, "size": size, **row})
            peer = row["peer"] if row["same_job"] else f"[{row['peer']}]"
            print(
                f"{job.name:<44}{size:<20}{row['ms']:>9.2f}{row['peak_mb']:>8.1f}  "
                f"{row['ratio']:>9.3g}  {peer}",
                flush=True,
            )
    if options.out:
        pd.DataFrame(rows).to_csv(options.out, index=False)


if __name__ == "__main__":
    main()
