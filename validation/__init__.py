"""Theory beside simulation: Monte Carlo, claims and reports."""

from . import factor_graph
from .claims import Claim, ClaimResult, Control, builtin_claims, check
from .own_model import model_claims
from .report import Report, builtin_checks, validate
from .simulation import simulate
from .trials import on_cluster, run_trials

__all__ = [
    "Claim",
    "ClaimResult",
    "Control",
    "Report",
    "builtin_checks",
    "builtin_claims",
    "check",
    "factor_graph",
    "model_claims",
    "on_cluster",
    "run_trials",
    "simulate",
    "validate",
]
