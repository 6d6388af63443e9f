"""What happens when rounding leaves too few digits of a bound."""

import warnings

import numpy as np

from ..errors import ConvergenceError

EPS = float(np.finfo(float).eps)
# Relative errors, estimated from above: what is aimed at, what is promised, and what is noise.
GOAL, PROMISE, NOISE = 1e-6, 1e-5, 1e-3


class PrecisionError(ConvergenceError):
    """Rounding would leave fewer than three digits or decide a rank, so no number is returned."""


class PrecisionWarning(UserWarning):
    """A result has fewer than five digits, but at least three."""


def vouch(error: float, what: str, remedy: str) -> None:
    """Let a result with this relative error pass, warn of it, or refuse it."""
    if not error <= NOISE:
        raise PrecisionError(f"{what} would be lost to rounding; {remedy}")
    if error > PROMISE:
        message = f"{what} may have a relative error of {error:.0e} from rounding; {remedy}"
        warnings.warn(message, PrecisionWarning, stacklevel=4)
