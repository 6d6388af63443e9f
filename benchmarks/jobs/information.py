"""Bounds and identifiability, beside plain NumPy that checks nothing for rounding."""

from functools import partial

import numpy as np

import sbltheory as sbl
from sbltheory import bounds, kronecker, matrices, priors

from . import plain
from .job import Job, Peer


def sbl_bounds(rng, n, m):
    A = rng.standard_normal((n, m)) / np.sqrt(n)
    model = sbl.Model(priors.Gaussian(1), A, noise_var=0.02)
    J, support = A.T @ A / 0.02 + np.eye(m), np.arange(n // 2)
    inverse = Peer("inv", lambda: np.linalg.inv(A.T @ A / 0.02 + np.eye(m)).diagonal())
    scale = inverse._replace(same_job=False)
    pinv = Peer("pinv", partial(plain.marginal_bound, A, 0.02))

    def crb(information, *arguments, **options):
        return lambda: information(*arguments, **options).crb()

    yield Job("bounds.information", crb(bounds.information, model), pinv, 1e-6)
    yield Job("bounds.bayesian_information", crb(bounds.bayesian_information, model), inverse, 1e-8)
    peer = Peer("pinv", lambda: np.linalg.pinv(J, hermitian=True).diagonal())
    yield Job("bounds.Information", crb(bounds.Information, J), peer, 1e-8)
    for function, arguments, options in [
        (bounds.hybrid_information, [model], {}),
        (bounds.conditional_information, [model], {"support": support}),
        (bounds.random_precision_information, [model, 3], {}),
    ]:
        yield Job(f"bounds.{function.__name__}", crb(function, *arguments, **options), scale)
    yield Job("bounds.lmmse_error", partial(bounds.lmmse_error, model, np.ones(m)), scale)
    yield Job("bounds.factored", partial(bounds.factored, J), scale)
    yield Job("bounds.partition", partial(bounds.partition, J), scale)
    run = partial(bounds.curve, model, snr_db=[0, 10, 20])
    yield Job("bounds.curve 3 SNRs", run, pinv._replace(same_job=False))


def identification(rng, n, m):
    for words, family, active in [
        ("i.i.d.", matrices.IID(n, m), m),
        ("DFT rows", matrices.PartialDFT(n, m), m),
        ("mostly zero variances", matrices.IID(2 * n // 3, m), m // 15),
    ]:
        A = family.sample(rng, "complex" if words == "DFT rows" else "real")
        model = sbl.Model(priors.Gaussian(np.arange(m) < active), A, snr_db=20)
        peer = Peer("matrix_rank", partial(plain.khatri_rao_rank, A))
        yield Job(f"sbl.identify {words}", partial(sbl.identify, model), peer)


def direction_finding(rng, sensors, sources):
    def covariance(theta):
        A = np.exp(1j * np.pi * np.outer(np.arange(sensors), np.sin(theta[:sources])))
        return (A * theta[sources:-1]) @ A.conj().T + theta[-1] * np.eye(sensors)

    theta = np.array([*np.linspace(-1, 1, sources), *rng.uniform(0.5, 2, sources), 0.1])
    close = np.where(np.arange(len(theta)) == 1, theta[0] + 1e-3, theta)
    peer = Peer("central differences", partial(plain.slepian_bangs_bound, covariance, theta))

    def bound(theta):
        return bounds.gaussian_information(theta, cov=covariance).crb()

    yield Job("bounds.gaussian_information", partial(bound, theta), peer, 1e-5)
    scale = peer._replace(same_job=False)
    yield Job("bounds.gaussian_information close", partial(bound, close), scale)
    true_cov = covariance(theta) + np.diag(np.linspace(0, 0.3, sensors))
    run = partial(bounds.mismatched, theta, cov=covariance, true_cov=true_cov)
    yield Job("bounds.mismatched", run, scale)


def factor_bounds(rng, n, m, factors):
    matrix = matrices.KroneckerProduct(list(rng.standard_normal((factors, n, m))))
    variances = rng.exponential(size=matrix.m)
    model = sbl.Model(priors.Gaussian(variances), matrix, snr_db=20, snapshots=100)
    dense = partial(plain.marginal_bound, np.array(matrix), model.noise_var)
    for function in (
        kronecker.identify_factors,
        kronecker.factor_information,
        kronecker.column_bounds,
        kronecker.coupling,
    ):
        peer = Peer("pinv, variances alone", dense, same_job=False)
        yield Job(f"kronecker.{function.__name__}", partial(function, model), peer)


GROUPS = {
    sbl_bounds: [(50, 100), (500, 1000)],
    identification: [(20, 150), (60, 1500)],
    direction_finding: [(6, 3), (60, 30)],
    factor_bounds: [(5, 3, 2), (8, 6, 3)],
}
