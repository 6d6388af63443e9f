"""Shrinkage for an x that is fixed and need not be sparse."""

from sbltheory.hyperparameters import Kernel

from .kernel import KernelEstimate, kernel_regression
from .stein import james_stein

__all__ = ["Kernel", "KernelEstimate", "james_stein", "kernel_regression"]
