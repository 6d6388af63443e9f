"""The routes with a Gaussian prior, whose posterior is exact."""

from dataclasses import replace

import numpy as np

from sbltheory.fields import abs2, adjoint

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
    """x is not sparse: every column contributes alike. The error bars allow for unknown levels."""
    B = problem.matrix.unit_columns
    levels = fit_levels(problem, B.svd)

    def fit() -> Fit:
        (left, values, right), weights = B.svd, levels.weights
        signal, noise = levels.signal_vars[:, None], levels.noise_vars[:, None]
        variances = signal * noise / (signal * values**2 + noise)
        gains, inside = variances * values / noise, adjoint(left) @ problem.y
        gain = values / (values**2 + levels.noise_var / levels.signal_var)
        # All gains rise and fall together with the SNR, so its doubt is one direction of x.
        doubt = adjoint(right) @ (np.sqrt(weights @ (gains - gain) ** 2)[:, None] * inside)
        loadings = abs2(right)
        variance = weights @ variances @ loadings
        if len(values) < B.m:
            variance += weights @ levels.signal_vars * np.maximum(1 - loadings.sum(axis=0), 0)
        return Fit(
            B.expand(adjoint(right) @ (gain[:, None] * inside)),
            B.expand(variance[:, None] + abs2(doubt), 2),
            noise_var=levels.noise_var,
            route="ridge",
        )

    return Candidate(levels.log_evidence, fit)
