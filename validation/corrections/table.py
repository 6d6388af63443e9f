"""The built-in corrections."""

from importlib import import_module

from .correction import Correction

# In the order of the report. Each module lists its corrections in CORRECTIONS.
MODULES = ("limits", "updates", "information", "dynamics")


def builtin_corrections() -> list[Correction]:
    return [c for module in MODULES for c in import_module(f".{module}", __package__).CORRECTIONS]
