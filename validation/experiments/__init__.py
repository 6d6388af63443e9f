"""The tutorial's experiments, run afresh with the theory drawn over them."""

from .experiment import Experiment, ExperimentResult
from .table import builtin_experiments

__all__ = ["Experiment", "ExperimentResult", "builtin_experiments"]
