"""Message passing on any small factor graph: the slow, plain oracle of the fast estimators."""

from .factors import Factor, GammaPrior, Table
from .graph import FixedPoint, fixed_point, free_energy
from .linear import Linear
from .mixture import Mixture
from .variables import Discrete, Gamma, Gaussian

__all__ = [
    "Discrete",
    "Factor",
    "FixedPoint",
    "Gamma",
    "GammaPrior",
    "Gaussian",
    "Linear",
    "Mixture",
    "Table",
    "fixed_point",
    "free_energy",
]
