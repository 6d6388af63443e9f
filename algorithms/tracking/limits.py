"""The sizes that the filters refuse."""

from sbltheory import checks

# The innovation's covariance is factorised at every step.
MAX_ROWS = 8192
# The multiplications that fit in the time that Python spends on carrying a message one step.
_OVERHEAD = 5e5


def require_rows(n: int) -> None:
    if n > MAX_ROWS:
        raise ValueError(
            f"a step has {n:,} measurements, over the limit of {MAX_ROWS:,} for an exact update; "
            'track with "dar-sbl", or reduce them to as many as there are states by a QR of A'
        )


def require_lag(steps: int, lag: int, m: int, *, is_diagonal: bool = False) -> None:
    """Each estimate walks ``|lag|`` steps. A diagonal filter finds the last ones in one walk."""
    reach = min(abs(lag), steps)
    walks, cost = (steps - reach, 50 * m) if is_diagonal else (steps - reach / 2, m**3)
    checks.work(
        f"a lag of {lag:,} on {steps:,} steps of {m:,} states",
        walks * reach * (cost + _OVERHEAD) * (reach > 1),
        "use a shorter lag, or lag=None to smooth fully",
    )
