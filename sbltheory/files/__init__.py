"""Reading users' arrays, and writing results without losing earlier ones."""

from .reading import load
from .writing import replacing, write_csv

__all__ = ["load", "replacing", "write_csv"]
