"""The routes with a Gaussian prior, whose posterior is exact."""

from dataclasses import replace

import numpy as np

from sbltheory.covariance import Covariance
from sbltheory.fields import abs2

from ..known_prior.lmmse import lmmse
from ..loop import Schedule
from ..problem import Fit, Problem
from .candidate import Candidate
from .levels import fit_levels


def best_linear(problem: Problem, schedule: Schedule) -> Fit:
    """LMMSE for the given prior, with the noise learned if need be."""
    matrix, prior = problem.matrix, problem.prior
    if problem.held_noise_var is None:
        centre = matrix.apply(np.broadcast_to(prior.mean, matrix.m)[:, None])
        centred, svd = (
            replace(problem, y=problem.y - centre),
            matrix.posterior(prior.covariance).svd,
        )
        noise_var = (
            fit_levels(centred, svd, 1.0).noise_var if svd.values.any() else abs2(centred.y).mean()
        )
        problem = replace(problem, given_noise_var=float(noise_var))
    return replace(lmmse(problem, schedule), noise_var=problem.noise_var, route="lmmse")


def ridge(problem: Problem) -> Candidate:
    """x is not sparse: every column contributes alike."""
    B = problem.matrix.unit_columns
    signal_var, noise_var, log_evidence = fit_levels(problem, B.svd)

    def fit() -> Fit:
        posterior = problem.matrix.posterior(Covariance(signal_var * B.scales**2))
        return Fit(
            posterior.mean(problem.y, noise_var),
            posterior.variances(np.array([noise_var])).T,
            noise_var=noise_var,
            route="ridge",
        )

    return Candidate(log_evidence, fit)
