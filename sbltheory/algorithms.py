"""Forwards to the top-level folder in a checkout. The wheel holds that folder here instead."""

from algorithms import *  # noqa: F403
from algorithms import __all__ as __all__
from algorithms import __getattr__ as __getattr__
