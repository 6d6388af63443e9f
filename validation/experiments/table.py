"""The built-in experiments."""

from importlib import import_module

from .experiment import Experiment

# In the order of the report. Each module has one EXPERIMENT.
MODULES = ("observations", "variances", "convergence", "fourier", "tracking", "kronecker")


def builtin_experiments() -> list[Experiment]:
    return [import_module(f".{module}", __package__).EXPERIMENT for module in MODULES]
