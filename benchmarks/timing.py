"""Timing helpers, and the hand-written state evolution that other timings are set against."""

import math
import runpy
import sys
import timeit
from collections.abc import Callable

import numpy as np
from scipy.integrate import quad

RATE, NOISE_VAR, COLUMNS = 0.2, 2e-3, 980_000
ROWS = np.linspace(0.05 * COLUMNS, COLUMNS, 50).round()


def best_time(job: Callable[[], object], repeats: int = 5) -> float:
    """The least of several wall-clock times, in seconds."""
    return min(timeit.repeat(job, number=1, repeat=repeats))


def report(name: str, seconds: float, peer: str = "", peer_seconds: float = 0.0) -> None:
    """Print one row of results."""
    against = f"{peer}: {1e3 * peer_seconds:.4g} ms, {peer_seconds / seconds:.1f}x" if peer else ""
    print(f"{name:<58} {1e3 * seconds:>9.4g} ms  {against}", flush=True)


def plain_curve() -> list[float]:
    """AMP's MSE at 50 sampling ratios: adaptive quadrature inside a fixed-point loop."""

    def mmse(w: float) -> float:
        b = 1 / (1 + w)
        odds = (1 - RATE) / RATE / math.sqrt(w * b)

        def false_alarm(z: float) -> float:
            return z * z * math.exp(-z * z / 2) / (1 + odds * math.exp(-b * z * z / 2))

        integral = math.sqrt(2 / math.pi) * quad(false_alarm, 0, 14, epsabs=0, epsrel=1e-11)[0]
        return b * w * (RATE + (1 - RATE) * b * integral)

    errors = []
    for n in ROWS.tolist():
        before, now = math.inf, RATE
        while before - now > 1e-12 * now:
            before, now = now, mmse(NOISE_VAR + now * COLUMNS / n)
        errors.append(now)
    return errors


def baseline() -> Callable[[], list[float]]:
    """``mse_curve`` from the script named on the command line, or else :func:`plain_curve`."""
    return runpy.run_path(sys.argv[1])["mse_curve"] if len(sys.argv) > 1 else plain_curve
