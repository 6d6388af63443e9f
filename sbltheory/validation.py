"""Forwards to the top-level folder in a checkout. The wheel holds that folder here instead."""

from validation import *  # noqa: F403
from validation import __all__ as __all__
