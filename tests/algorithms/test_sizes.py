import tracemalloc

import numpy as np
import pytest

from algorithms.automatic import search
from sbltheory import hyperparameters, priors
from sbltheory.algorithms import convergence, kernel_regression, solve
from tests.oracles import dft_rows, gaussian_matrix

TOLD = {"prior": priors.Gaussian(1), "noise_var": 1}


def peak_bytes(job):
    job()  # imports
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize(
    ("shape", "job", "message"),
    [
        ((2, 6000), lambda A, y: solve(A, y, "bp", form="pairwise", **TOLD), "6000 by 6000.*gamp"),
        ((2, 6000), lambda A, y: solve(A, 1j * y, "basis-pursuit"), "6,000 columns.*lasso"),
        ((2, 3000), lambda A, y: solve(A, y, "dantzig", penalty=0.01), "3,000 columns.*lasso"),
        (
            (2, 3000),
            lambda A, y: convergence(A, noise_var=1, schemes="bp-pairwise"),
            "9,000,000 messages.*schemes",
        ),
        ((2, 1001), lambda A, y: kernel_regression(A, y, "tc"), "1001 components.*ridge"),
        ((500, 500), lambda A, y: kernel_regression(A, y, "diagonal"), "400 by 400"),
        ((1, 4000), lambda A, y: hyperparameters.limit(A[0], A[0] ** 2), "4,000 components"),
    ],
)
def test_oversized_work_is_refused(shape, job, message):
    A = gaussian_matrix(np.random.default_rng(0), *shape)
    with pytest.raises(ValueError, match=message):
        job(A, A[:, 0])


def test_convergence_leaves_out_the_schemes_that_are_too_large(monkeypatch):
    monkeypatch.setattr("algorithms.stability.analysis._MOST_MESSAGES", 50)
    found = convergence(gaussian_matrix(np.random.default_rng(0), 2, 10), noise_var=1)
    assert "bp" in found.schemes
    assert "bp-pairwise" not in found.schemes
    assert "too large for bp-pairwise" in repr(found)


def test_an_oversized_search_is_refused(monkeypatch):
    monkeypatch.setattr(search, "_MOST_WORK", 10)
    A = dft_rows(np.arange(32), 256)
    with pytest.raises(ValueError, match=r"m = 256 columns.*lasso"):
        solve(A, A[:, 5] + A[:, 100], prior=priors.Sparse(2), noise_var=1e-4)


@pytest.mark.parametrize("method", ["auto", "fast-vb-sbl", "em-sbl", "fast-sbl", "lasso", "omp"])
@pytest.mark.parametrize("shape", [(3000, 20), (20, 3000)])
def test_no_square_array_of_the_longer_side(method, shape):
    A = gaussian_matrix(np.random.default_rng(0), *shape)
    assert peak_bytes(lambda: solve(A, A[:, 0], method, noise_var=1e-4)) < 3000**2 * 8


def test_basis_pursuit_on_many_real_rows_recovers_x():
    rng = np.random.default_rng(0)
    A, x = gaussian_matrix(rng, 310, 400), rng.standard_normal(400) * (rng.random(400) < 0.1)
    np.testing.assert_allclose(solve(A, A @ x, "basis-pursuit").mean, x, atol=1e-7)
