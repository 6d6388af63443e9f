"""Non-linear outputs ``y = g(A x + v)``."""

from .base import Output

__all__ = ["Output"]
