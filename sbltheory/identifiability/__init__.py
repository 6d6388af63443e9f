"""What can be learned from a model's data, and why not the rest."""

from . import dynamic as _dynamic  # noqa: F401  (registers DynamicModel)
from . import static as _static  # noqa: F401  (registers Model)
from .dispatch import identify
from .result import Identification

__all__ = ["Identification", "identify"]
