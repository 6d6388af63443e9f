"""The filters that a learner can run on, each made from a starting mean and a depth."""

from collections.abc import Callable

from sbltheory.fields import Array

from ..exact.steps import LearningStep
from .diagonal import BeliefPropagation, DiagonalFilter, ExactSolver, gauss_seidel
from .engine import Filter
from .full import FullFilter

FilterMaker = Callable[[Array, int], Filter]


def full(mean: Array, depth: int) -> Filter:
    return FullFilter(mean, depth, LearningStep)


def exact_diagonal(mean: Array, depth: int) -> Filter:
    return DiagonalFilter(mean, depth, ExactSolver())


def belief_propagation(mean: Array, depth: int) -> Filter:
    return DiagonalFilter(mean, depth, BeliefPropagation())


def mean_field(mean: Array, depth: int) -> Filter:
    return DiagonalFilter(mean, depth, gauss_seidel)
