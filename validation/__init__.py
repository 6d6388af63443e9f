"""Theory beside simulation: Monte Carlo, claims and reports."""

from .claims import Claim, ClaimResult, Control, builtin_claims, check
from .report import Report, validate
from .simulation import simulate
from .trials import run_trials

__all__ = [
    "Claim",
    "ClaimResult",
    "Control",
    "Report",
    "builtin_claims",
    "check",
    "run_trials",
    "simulate",
    "validate",
]
