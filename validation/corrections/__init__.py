"""Published forms that fail, each beside the right one, with a counter-example that is run."""

from .correction import Correction, CorrectionResult
from .table import builtin_corrections

__all__ = ["Correction", "CorrectionResult", "builtin_corrections"]
