"""Timing helpers for the accuracy studies."""

import timeit
from collections.abc import Callable


def best_time(job: Callable[[], object], repeats: int = 5) -> float:
    """The least of several wall-clock times, in seconds."""
    return min(timeit.repeat(job, number=1, repeat=repeats))


def report(name: str, seconds: float, peer: str = "", peer_seconds: float = 0.0) -> None:
    """Print one row of results."""
    against = f"{peer}: {1e3 * peer_seconds:.4g} ms, {peer_seconds / seconds:.1f}x" if peer else ""
    print(f"{name:<58} {1e3 * seconds:>9.4g} ms  {against}", flush=True)
