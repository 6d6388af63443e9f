"""Formulas derived from log-densities by exact algebra. Importing this loads SymPy."""

from .engine.proof import Proof, ProofError, Step
from .table import DERIVATIONS, derive

__all__ = ["DERIVATIONS", "Proof", "ProofError", "Step", "derive"]
