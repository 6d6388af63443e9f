"""The linear MMSE estimator, on all components or on a known support."""

from dataclasses import replace

import numpy as np

from sbltheory.covariance import Covariance
from sbltheory.fields import KAPPA, Array, abs2
from sbltheory.posterior import GaussianPosterior

from ..loop import Schedule
from ..problem import Fit, Problem
from .scheme import about_mean


def lmmse(problem: Problem, schedule: Schedule) -> Fit:
    """The exact posterior of Gaussian x with the prior's mean and covariance."""
    posterior = problem.matrix.posterior(problem.prior.covariance)
    return about_mean(lambda centred: _fit(centred, posterior), problem, problem.prior.mean)


def oracle(problem: Problem, schedule: Schedule) -> Fit:
    """LMMSE on ``problem.support``, with the mean and the variances of the active components."""
    support, prior = problem.support, problem.prior
    if support is None:
        raise ValueError(
            'support must be given for "oracle": the indices of the non-zeros, or a mask'
        )
    if not prior.covariance.is_diagonal:
        active = Covariance(prior.covariance.values * np.outer(support, support))
        return _fit(problem, problem.matrix.posterior(active))
    mean = prior.mean / prior.rate
    variances = (prior.covariance.diagonal + abs2(prior.mean)) / prior.rate - abs2(mean)
    variances = np.maximum(variances, 0) * support
    return about_mean(lambda centred: exact_posterior(centred, variances), problem, mean * support)


def exact_posterior(problem: Problem, variances: Array) -> Fit:
    """For independent zero-mean Gaussian components, at the cost of those that are not zero."""
    # One column of zero variance stands in for an empty support.
    columns = np.flatnonzero(variances) if variances.any() else np.array([0])
    active = Covariance(variances[columns])
    fit = _fit(problem, GaussianPosterior(problem.matrix.whitened[:, columns], active))
    mean, variance = (
        np.zeros((len(variances), v.shape[1]), v.dtype) for v in (fit.mean, fit.variance)
    )
    mean[columns], variance[columns] = fit.mean, fit.variance
    return replace(fit, mean=mean, variance=variance)


def _fit(problem: Problem, posterior: GaussianPosterior) -> Fit:
    y, noise_var = problem.y, problem.noise_var
    whitening = KAPPA[problem.field] * y.shape[1] * problem.matrix.noise_shape.log_det(len(y))
    return Fit(
        mean=posterior.mean(y, noise_var),
        variance=posterior.variances(np.array([noise_var])).T,
        log_evidence=posterior.log_evidence(y, noise_var, problem.field) - whitening,
    )
