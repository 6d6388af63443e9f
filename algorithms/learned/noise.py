"""A noise level that does not collapse, for the methods that cannot learn it safely."""

from dataclasses import replace

from ..automatic import METHODS
from ..loop import Schedule
from ..problem import Problem


def estimate_noise(problem: Problem) -> float:
    """From a fit whose prior has too few parameters to explain the noise away."""
    method = METHODS["auto"]
    blind = replace(
        problem, given_prior=None, given_noise_var=None, learn=frozenset({"prior", "noise_var"})
    )
    noise_var = method.run(blind, Schedule(method.max_iter, method.tol)).noise_var
    assert noise_var is not None
    return noise_var
