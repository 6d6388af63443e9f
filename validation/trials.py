"""Seeded Monte Carlo trials, in parallel, with results that do not depend on the workers."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

Outcome = TypeVar("Outcome")
Seed = int | Sequence[int]

# About what it costs to start worker processes; shorter jobs finish sooner without them.
_WORKER_START_SECONDS = 1.0


def run_trials(
    trial: Callable[[np.random.Generator], Outcome],
    trials: int,
    *,
    seed: Seed = 0,
    workers: int | None = None,
    progress: bool | None = None,
    label: str = "trials",
) -> list[Outcome]:
    """Call ``trial(rng)`` ``trials`` times, each with its own random stream, and list the results.

    Every trial runs on one BLAS thread, so the results are the same to the last bit for any
    ``workers``. ``workers=None`` uses all cores if the first trial shows the job to be long.
    ``progress=None`` shows a bar only on a terminal.

    >>> run_trials(lambda rng: int(rng.integers(100)), 3, seed=1)
    [1, 94, 42]
    """
    from joblib import Parallel, delayed, parallel_config
    from threadpoolctl import threadpool_limits
    from tqdm import tqdm

    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, got {workers}")
    first, *rest = np.random.default_rng(seed).spawn(trials)
    hidden = None if progress is None else not progress
    with threadpool_limits(1), tqdm(total=trials, desc=label, disable=hidden, leave=False) as bar:
        start = time.perf_counter()
        outcomes = [trial(first)]
        bar.update()
        if workers is None:
            is_long = (time.perf_counter() - start) * len(rest) > 2 * _WORKER_START_SECONDS
            workers = -1 if is_long else 1
        with parallel_config("loky", inner_max_num_threads=1):
            for outcome in Parallel(workers, return_as="generator")(map(delayed(trial), rest)):
                outcomes.append(outcome)
                bar.update()
    return outcomes
