"""Claims: statements that the library rests on, each with a test that could refute it."""

from .claim import Claim, Control
from .table import builtin_claims
from .verdict import ClaimResult, check

__all__ = ["Claim", "ClaimResult", "Control", "builtin_claims", "check"]
