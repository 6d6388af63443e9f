"""Signals that change over time: the model, and the theory of tracking them."""

from .autocorrelation import Autocorrelation, Jakes
from .model import DynamicModel

__all__ = ["Autocorrelation", "DynamicModel", "Jakes"]
