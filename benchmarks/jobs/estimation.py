"""Static estimators and dictionary learning, beside scikit-learn, fastrvm and TensorLy."""

import io
from contextlib import redirect_stderr
from functools import partial

import estimators
import kronecker
import numpy as np
import scipy.linalg
from sklearn import linear_model

import sbltheory as sbl
from sbltheory import algorithms, hyperparameters, matrices, outputs, priors
from sbltheory.algorithms import solve

from . import plain
from .job import Job, Peer

_MESSAGE_PASSING = ("amp", "gamp", "svd-gamp", "utamp", "vamp", "gvamp")


def sparse_draw(rng, n, m):
    A = rng.standard_normal((n, m)) / np.sqrt(n)
    return estimators.observe(rng, A, estimators.sparse(rng, m, m // 10), 30)


def every_method(rng, n, m):
    draw = sparse_draw(rng, n, m)
    A, x, y, noise_var = draw
    posterior = Peer("one Gaussian posterior", partial(plain.lmmse, A, y, noise_var))
    scale = posterior._replace(same_job=False)
    ard = Peer("ARDRegression", partial(estimators.PEERS["ARDRegression"], draw))
    gaussian = {"prior": priors.Gaussian(1), "noise_var": noise_var}
    spiky = {"prior": priors.BernoulliGaussian(0.1), "noise_var": noise_var}
    special = {
        "auto": ({}, ard),
        "lmmse": (gaussian, posterior),
        "oracle": (gaussian | {"support": x != 0}, scale),
        "save": (gaussian, scale),
        "bp": (gaussian, scale),
        **dict.fromkeys(_MESSAGE_PASSING, (spiky, scale)),
    }
    for method in algorithms.METHODS:
        told, peer = special.get(method, ({}, ard if method.endswith("-sbl") else scale))
        yield Job(f"algorithms.solve {method}", partial(solve, A, y, method, **told), peer)
    run = partial(solve, A, np.sign(y), "gamp", output=outputs.Sign(), **spiky)
    yield Job("algorithms.solve gamp, one bit", run, scale)
    yield Job("algorithms.SBLRegressor", lambda: algorithms.SBLRegressor().fit(A, y), ard)
    yield Job("algorithms.convergence", partial(algorithms.convergence, A, snr_db=20), scale)

    def with_progress():
        with redirect_stderr(io.StringIO()), algorithms.showing_progress("auto"):
            solve(A, y)

    quiet = Peer("the same without", partial(solve, A, y), same_job=False)
    yield Job("algorithms.showing_progress", with_progress, quiet)
    prepared = algorithms.PreparedMatrix(A)
    yield Job("algorithms.PreparedMatrix auto", partial(solve, prepared, y), quiet)


def sparse_peers(rng, n, m):
    A, x, y, noise_var = draw = sparse_draw(rng, n, m)
    k = np.count_nonzero(x)

    def fitted(estimator, A=A, **options):
        model = estimator(fit_intercept=False, **options)
        return Peer(estimator.__name__, lambda: model.fit(A, y).coef_)

    def mean(method, A=A, **options):
        return lambda: solve(A, y, method, **options).mean

    rvm = Peer("fastrvm", partial(estimators.fastrvm, draw))
    yield Job("algorithms.solve auto", mean("auto"), rvm)
    told = partial(estimators.fastrvm, draw, fixed_noise=True, noise_std=np.sqrt(noise_var))
    run = mean("fast-sbl", noise_var=noise_var)
    yield Job("algorithms.solve fast-sbl, told the noise", run, Peer("fastrvm", told))
    pursuit = fitted(linear_model.OrthogonalMatchingPursuitCV)
    yield Job("algorithms.solve auto", mean("auto"), pursuit)
    yield Job("algorithms.solve omp", mean("omp"), pursuit)
    unit = A / np.linalg.norm(A, axis=0)
    peer = fitted(linear_model.OrthogonalMatchingPursuit, unit, n_nonzero_coefs=k)
    run = mean("omp", unit, sparsity=k)
    yield Job("algorithms.solve omp, k given", run, peer, 1e-8, is_signed=True)
    yield Job("algorithms.solve lasso", mean("lasso"), fitted(linear_model.LassoCV))
    for share in 0.01, 0.001:
        penalty = share * np.abs(A.T @ y).max()
        peer = fitted(linear_model.Lasso, alpha=penalty / n, tol=1e-6, max_iter=100_000)
        run = mean("lasso", penalty=penalty)
        yield Job(f"algorithms.solve lasso, penalty {share}", run, peer, 1e-3, is_signed=True)


def operators(rng, m):
    for condition in 1, 1000:
        A, x, y, _ = estimators.transform(rng, m, condition)
        products = Peer("100 pairs of products", partial(_products, A, x), same_job=False)
        name = f"algorithms.solve operator, condition {condition}"
        yield Job(name, partial(solve, A, y), products)


def _products(A, x):
    for _ in range(100):
        A.rmatvec(A.matvec(x))


def shrinkage(rng, n, m):
    A, x = scipy.linalg.toeplitz(rng.standard_normal(n), np.zeros(m)), 0.9 ** np.arange(m)
    y, gram = A @ x + rng.standard_normal(n), A.T @ A
    ridge = Peer("BayesianRidge", lambda: linear_model.BayesianRidge(fit_intercept=False).fit(A, y))
    scale = ridge._replace(same_job=False)
    for kernel in "ridge", "tc", "dc":
        run = partial(algorithms.kernel_regression, A, y, kernel)
        yield Job(
            f"algorithms.kernel_regression {kernel}", run, ridge if kernel == "ridge" else scale
        )
    by_hand = Peer("its formula", lambda: (1 - (n - 2) / (y @ y)) * y)
    run = partial(algorithms.james_stein, y, noise_var=1)
    yield Job("algorithms.james_stein", run, by_hand, 1e-12)
    for function, arguments, options in [
        (hyperparameters.james_stein_mse, [x], {"noise_var": 1}),
        (hyperparameters.risk, [x, gram, np.eye(m)], {"noise_var": 1}),
        (hyperparameters.oracle, [x, gram, "tc"], {"noise_var": 1}),
        (hyperparameters.limit, [x, gram, "tc"], {}),
        (hyperparameters.limit_criterion, [x, gram, np.eye(m)], {}),
    ]:
        run = partial(function, *arguments, **options)
        yield Job(f"hyperparameters.{function.__name__}", run, scale)


def dictionaries(rng, *rows):
    (atoms, active), *_ = [case[1:] for case in kronecker.CASES if case[0] == rows]
    model = kronecker.draw_model(rng, rows, atoms, active, "real")
    Y = model.sample().y.T.reshape(-1, *rows)
    peer = Peer("TensorLy's Tucker", partial(kronecker.tucker, Y, atoms), same_job=False)
    for method in algorithms.DICTIONARY_METHODS:
        run = partial(algorithms.learn_dictionary, Y, atoms, method)
        yield Job(f"algorithms.learn_dictionary {method}", run, peer)
    factors = model.matrix.factors
    yield Job("algorithms.match_factors", partial(algorithms.match_factors, factors, factors), peer)


def kronecker_products(rng, n, m, factors):
    A = matrices.KroneckerProduct(list(rng.standard_normal((factors, n, m))))
    y, dense = estimators.observe(rng, A, estimators.sparse(rng, A.m, A.m // 50), 30).y, np.array(A)

    def curve(matrix):
        return sbl.curve(sbl.Model(priors.Gaussian(1), matrix, snr_db=0), snr_db=range(41)).mse

    for name, run in {"sbl.curve lmmse,": curve, "algorithms.solve": partial(solve, y=y)}.items():
        peer = Peer("the same, dense", partial(run, dense), same_job=False)
        yield Job(f"{name} KroneckerProduct", partial(run, A), peer)


GROUPS = {
    every_method: [(50, 100), (500, 1000)],
    sparse_peers: [(50, 100), (500, 1000)],
    operators: [(2**14,), (2**17,)],
    shrinkage: [(200, 30), (2000, 300)],
    dictionaries: [(10, 12), (4, 8, 8)],
    kronecker_products: [(8, 12, 2), (8, 12, 3)],
}
