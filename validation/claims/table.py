"""The built-in claims."""

from importlib import import_module

from ..names import matching
from .claim import Claim

# In the order of the report. Each module lists its claims in CLAIMS.
MODULES = (
    "static.trace_lemma",
    "static.general_equivalent",
    "static.haar_equivalent",
    "static.log_determinant",
    "static.scatter",
    "static.bp_variances",
    "static.state_evolution",
    "evolution.priors",
    "evolution.outputs",
    "evolution.mismatch",
    "evolution.transitions",
    "published.large_systems",
    "published.evolution",
    "static.learning",
    "static.sweeps",
    "static.svd_gamp",
    "static.free_energies",
    "tuning.update_rules",
    "tuning.shrinkage",
    "tuning.limits",
    "bounds.attained",
    "bounds.factoring",
    "bounds.ranks",
    "published.information",
    "published.constraints",
    "dynamic.errors",
    "dynamic.learning",
    "tracking.fixed_points",
    "tracking.learning_curves",
    "tracking.efficiency",
    "kronecker.structure",
    "kronecker.estimators",
    "graphs.trees",
    "graphs.stationarity",
    "graphs.static",
    "graphs.dynamic",
    "symbolic.information",
    "symbolic.recursions",
)


def builtin_claims(*names: str) -> list[Claim]:
    """The library's claims with these names, which may hold wildcards; all of them by default.

    >>> [claim.name for claim in builtin_claims("trace-*")]
    ['trace-lemma']
    """
    claims = [
        claim for module in MODULES for claim in import_module(f".{module}", __package__).CLAIMS
    ]
    return matching(claims, names)
