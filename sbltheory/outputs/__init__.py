"""Non-linear outputs ``y = g(A x + v)``. One object serves prediction, estimation and sampling."""

from .base import Output
from .magnitude import Magnitude
from .outliers import Outliers
from .quantiser import Quantiser
from .sign import Probit, Sign

__all__ = ["Magnitude", "Outliers", "Output", "Probit", "Quantiser", "Sign"]
