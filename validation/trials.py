"""Seeded Monte Carlo trials, in parallel, with results that do not depend on the workers."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np

from sbltheory import checks

Outcome = TypeVar("Outcome")
Seed = int | Sequence[int]

# About what it costs to start worker processes; shorter jobs finish sooner without them.
_WORKER_START_SECONDS = 1.0
_CONNECT_SECONDS = 10
_MOST_TRIALS = 10_000_000
_is_on_cluster = ContextVar("is_on_cluster", default=False)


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
    from tqdm import tqdm

    trials = checks.count("trials", trials, most=_MOST_TRIALS)
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, got {workers}")
    root = np.random.default_rng(seed)
    streams = (root.spawn(1)[0] for _ in range(trials))
    hidden = None if progress is None else not progress
    with tqdm(total=trials, desc=label, disable=hidden, leave=False) as bar:
        start = time.perf_counter()
        outcomes = [_on_one_thread(trial, next(streams))]
        bar.update()
        is_short = (time.perf_counter() - start) * (trials - 1) < 2 * _WORKER_START_SECONDS
        if workers is None and is_short and not _is_on_cluster.get():
            workers = 1
        for outcome in parallel_map(trial, streams, workers):
            outcomes.append(outcome)
            bar.update()
    return outcomes


def parallel_map(
    job: Callable[[Any], Outcome], items: Iterable[Any], workers: int | None, **options: Any
) -> Iterator[Outcome]:
    """``job(item)`` in order, on the cluster if there is one; ``options`` are joblib's."""
    from joblib import Parallel, delayed

    parallel = Parallel(workers or -1, return_as="generator", **options)
    return parallel(delayed(_on_one_thread)(job, item) for item in items)


@contextlib.contextmanager
def on_cluster(cluster: Any) -> Iterator[None]:
    """Send trials to Dask: a scheduler's address, a cluster or a client. None changes nothing."""
    if cluster is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise ValueError('cluster needs Dask: pip install "dask[distributed]"') from None
    with contextlib.ExitStack() as stack:
        if not isinstance(cluster, Client):
            cluster = stack.enter_context(Client(cluster, timeout=_CONNECT_SECONDS))
        stack.enter_context(parallel_config("dask", client=cluster))
        stack.callback(_is_on_cluster.reset, _is_on_cluster.set(True))
        yield


def _on_one_thread(job: Callable[[Any], Outcome], item: Any) -> Outcome:
    with _thread_pools().limit(limits=1):
        return job(item)


@functools.cache
def _thread_pools() -> Any:
    # SciPy brings a BLAS of its own, which must be loaded before it can be limited.
    import scipy.linalg  # noqa: F401
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
