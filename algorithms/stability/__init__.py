"""Whether, and how fast, the linear iterations converge on a given matrix."""

from .analysis import SCHEMES, convergence
from .result import Behaviour, Convergence

__all__ = ["SCHEMES", "Behaviour", "Convergence", "convergence"]
