import math

import numpy as np
import pytest
import scipy.sparse

import sbltheory as sbl
from sbltheory import priors
from sbltheory.algorithms import convergence, solve
from tests.oracles import exponential_covariance, gaussian_matrix


def radius(matrix):
    return abs(np.linalg.eigvals(matrix)).max()


def test_small_cases_with_known_radii():
    assert convergence(np.ones((3, 3)), noise_var=0.1)["bp"].radius == pytest.approx(1.6)
    result = convergence([[1, 1, 1]], prior=priors.Gaussian(1.5), noise_var=1)
    assert result["save-parallel"].radius == pytest.approx(1.2)
    assert (result.coherence, result.walk_radius) == pytest.approx((1, 1.2))
    assert result["bp"].radius == 0
    assert result["bp-pairwise"].radius == result["bp-pairwise"].sweeps_per_digit == math.inf
    assert "its variances fail" in str(result)


@pytest.mark.parametrize("field", ["real", "complex"])
def test_save_radii_match_the_splittings_of_the_precision(field):
    A, p = 1e6 * gaussian_matrix(np.random.default_rng(0), 15, 25, field), np.geomspace(1, 0.1, 25)
    noise_cov = 1e11 * exponential_covariance(0.5, 15)
    names = ["save", "save-parallel", "save-loaded"]
    result = convergence(A, prior=priors.Gaussian(p), noise_cov=noise_cov, schemes=names)
    J = A.conj().T @ np.linalg.solve(noise_cov, A) + np.diag(1 / p)

    def loaded(loading):
        return radius(np.eye(25) - J / J.diagonal()[:, None] / (1 + loading))

    expected = radius(np.linalg.solve(np.tril(J), np.triu(J, 1)))
    assert result["save"].radius == pytest.approx(expected)
    assert result["save-parallel"].radius == pytest.approx(loaded(0))
    assert loaded(result.least_loading) == pytest.approx(1)
    best = result["save-loaded"].options["loading"]
    assert result["save-loaded"].radius == pytest.approx(loaded(best))
    assert loaded(best) < min(loaded(best - 0.01), loaded(best + 0.01))


@pytest.mark.parametrize("shift", [0, 0.05])
def test_the_iterated_radius_of_gamp_matches_its_dense_sweep(shift):
    n, m = 220, 400
    A, v = gaussian_matrix(np.random.default_rng(0), n, m) + shift, np.ones(m)
    for _ in range(200):
        weights = 1 / (A**2 @ v + 0.1)
        v = 1 / (1 + weights @ A**2)
    s = np.hstack([-weights[:, None] * A, np.diag(1 - 0.1 * weights)])
    x = np.hstack([np.diag(1 - v), np.zeros((m, n))]) + v[:, None] * A.T @ s
    found = convergence(A, noise_var=0.1, schemes="gamp")["gamp"].radius
    assert found == pytest.approx(radius(np.vstack([x, s])), rel=5e-3)


def test_verdicts_and_cures_hold_in_solve():
    A, y = gaussian_matrix(np.random.default_rng(0), 20, 35, "complex") + 0.2, np.ones(20)
    prior = priors.Gaussian(covariance=exponential_covariance(0.3, 35))
    known = {"prior": prior, "noise_var": 0.3}
    exact, result = solve(A, y, "lmmse", **known).mean, convergence(A, **known)
    assert [one.converges for one in result.schemes.values()] == [1, 0, 1, 0, 0, 0]
    for one in result.schemes.values():
        if not one.converges:
            with pytest.warns(sbl.ConvergenceWarning, match="diverged"):
                solve(A, y, **known, **one.options)
        if one.converges or one.cure:
            estimate = solve(A, y, **known, **one.options | (one.cure or {}))
            np.testing.assert_allclose(estimate.mean, exact, atol=1e-5)


def test_orthogonal_and_zero_columns_in_a_sparse_matrix():
    result = convergence(scipy.sparse.diags_array([1.0, 2, 0]), snr_db=20)
    assert result.coherence == 0
    assert all(one.converges for one in result.schemes.values())


@pytest.mark.parametrize(
    ("A", "options", "message"),
    [
        (np.eye(2), {}, "exactly one"),
        (np.eye(2), {"noise_var": 0}, "at most 100 dB"),
        (np.eye(2), {"noise_var": 1, "schemes": "vamp"}, "one of save"),
        (np.ones((1, 5000)), {"noise_var": 1}, "4000 columns"),
    ],
)
def test_bad_input(A, options, message):
    with pytest.raises(ValueError, match=message):
        convergence(A, **options)
