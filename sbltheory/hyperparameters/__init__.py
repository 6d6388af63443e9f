"""The theory of shrinkage for a fixed x: kernels, the limits of their tuning, and James–Stein."""

from .james_stein import james_stein_mse
from .kernels import Kernel
from .limits import limit, limit_criterion, oracle, risk

__all__ = ["Kernel", "james_stein_mse", "limit", "limit_criterion", "oracle", "risk"]
