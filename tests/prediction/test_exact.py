import itertools

import mpmath as mp
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import hypergeom, norm

import sbltheory as sbl
from sbltheory import matrices, priors
from tests.oracles import dft_rows, exponential_covariance, gaussian_matrix, posterior_covariance


@pytest.mark.parametrize("shape", [(7, 12), (12, 7), (1, 4), (4, 1)])
def test_own_matrix_matches_a_dense_solve(shape):
    rng, (n, m) = np.random.default_rng(0), shape
    A, target = gaussian_matrix(rng, n, m, "complex"), gaussian_matrix(rng, 3, m, "complex")
    prior_cov, noise_cov = (
        exponential_covariance(0.6 + 0.3j, m),
        0.1 * exponential_covariance(0.5j, n),
    )
    model = sbl.Model(priors.Gaussian(covariance=prior_cov), A, noise_cov=noise_cov)
    covariance = posterior_covariance(A, prior_cov, noise_cov)
    prediction = sbl.predict(model)
    assert (prediction.kind, prediction.field, prediction.method) == ("exact", "complex", "lmmse")
    np.testing.assert_allclose(prediction.per_component, covariance.diagonal().real, rtol=1e-10)
    assert prediction.log_det == pytest.approx(-np.linalg.slogdet(covariance)[1], rel=1e-10)
    error, power = (
        np.trace(target @ C @ target.conj().T).real / 3 for C in (covariance, prior_cov)
    )
    on_target = sbl.predict(model, target=target)
    assert (on_target.mse, on_target.nmse_db) == pytest.approx(
        (error, 10 * np.log10(error / power))
    )


@pytest.mark.parametrize("shape", [(8, 12), (12, 8)])
@pytest.mark.parametrize("decades", [0, 30])
@pytest.mark.parametrize("noise_var", [1e-2, 1e-20])
def test_graded_variances_and_repeated_columns_keep_their_digits(shape, decades, noise_var):
    rng = np.random.default_rng(1)
    A, variances = rng.standard_normal(shape), rng.permutation(np.logspace(0, -decades, shape[1]))
    A[:, 1] = A[:, 0]
    A[0] = np.arange(shape[1]) == 5
    with mp.workdps(90):
        precision = mp.matrix(A).T * mp.matrix(A) / noise_var + mp.diag(list(variances)) ** -1
        expected = np.array((precision**-1).tolist(), float).diagonal()
    actual = sbl.predict(
        sbl.Model(priors.Gaussian(variances), A, noise_var=noise_var)
    ).per_component
    np.testing.assert_allclose(actual, expected, rtol=1e-9)


def test_zero_noise_zero_columns_and_zero_variances():
    A = [[1.0, 1, 0, 0, 5], [0, 0, 2, 0, 1]]
    model = sbl.Model(priors.Gaussian([1, 1, 1, 3, 0]), A, noise_var=0)
    np.testing.assert_allclose(sbl.predict(model).per_component, [0.5, 0.5, 0, 3, 0], atol=1e-15)


def test_adjacent_dft_rows_get_the_exact_value_not_the_haar_one():
    A, variances = dft_rows(np.arange(64), 128), np.geomspace(1, 0.0067, 128)
    model = sbl.Model(priors.Gaussian(variances), A, noise_var=0.02)
    exact = np.trace(posterior_covariance(A, np.diag(variances), 0.02 * np.eye(64))).real / 128
    assert sbl.predict(model).mse == pytest.approx(exact, rel=1e-10)
    with pytest.raises(sbl.AssumptionError):
        sbl.predict(model, "vamp")
    assert exact > 1.8 * sbl.predict(model.replace(matrix=matrices.RowOrthogonal(64, 128))).mse


def test_partial_dft_is_the_average_over_all_row_sets():
    variances = np.geomspace(1, 0.001, 10)
    errors = [
        np.trace(
            posterior_covariance(dft_rows(rows, 10), np.diag(variances), 0.01 * np.eye(4))
        ).real
        / 10
        for rows in itertools.combinations(range(10), 4)
    ]
    prediction = sbl.predict(
        sbl.Model(priors.Gaussian(variances), matrices.PartialDFT(4, 10), noise_var=0.01)
    )
    assert prediction.kind == "average"
    assert abs(prediction.mse - np.mean(errors)) < 3 * prediction.stderr < 0.04 * prediction.mse
    assert prediction.scatter == pytest.approx(np.std(errors), rel=0.15)


def test_partial_dft_with_equal_variances_is_exact():
    prediction = sbl.predict(
        sbl.Model(priors.Gaussian(1), matrices.PartialDFT(4, 10), noise_var=0.5)
    )
    assert prediction.kind == "exact"
    assert prediction.mse == pytest.approx(0.6 + 0.4 * 0.5 / 3)


def oracle_by_enumeration(A, variances, rate, noise_var, target):
    total = 0
    for mask in itertools.product([0, 1], repeat=A.shape[1]):
        covariance = posterior_covariance(A, np.diag(variances * mask), noise_var * np.eye(len(A)))
        weight = rate ** sum(mask) * (1 - rate) ** (len(mask) - sum(mask))
        total += weight * np.diag(target @ covariance @ target.T)
    return total


@pytest.mark.parametrize(("m", "kind"), [(6, "exact"), (12, "average")])
@pytest.mark.parametrize("noise_var", [1e-7, 100])
@pytest.mark.parametrize("has_target", [False, True])
def test_oracle_matches_enumeration_even_when_rare_supports_set_the_mean(
    m, kind, noise_var, has_target
):
    rng = np.random.default_rng(2)
    A, variances = gaussian_matrix(rng, 5, m), np.geomspace(1, 0.3, m)
    target = gaussian_matrix(rng, 3, m) if has_target else None
    expected = oracle_by_enumeration(
        A, variances, 0.05, noise_var, target if has_target else np.eye(m)
    )
    model = sbl.Model(priors.BernoulliGaussian(0.05, variances), A, noise_var=noise_var)
    prediction = sbl.predict(model, "oracle", target=target, samples=2000)
    assert prediction.kind == kind
    assert prediction.stderr < 0.08 * prediction.mse
    assert prediction.mse == pytest.approx(
        expected.mean(), abs=4 * prediction.stderr + 1e-7 * prediction.mse
    )
    np.testing.assert_allclose(
        prediction.per_component, expected, rtol=0.5 if noise_var < 1 else 0.01
    )


def test_oracle_finds_the_rare_supports_that_hold_parallel_columns():
    A = np.exp(1j * np.pi * np.outer(np.arange(32), np.sin(np.linspace(-1.57, 1.57, 150))))
    model = sbl.Model(priors.Sparse(2), A, snr_db=40)
    overlaps = abs(A.conj().T @ A)[np.triu_indices(150, 1)]
    errors = sum(1 / (1 + (32 + sign * overlaps) / model.noise_var) for sign in (-1, 1))
    prediction = sbl.predict(model, "oracle", samples=1500)
    assert abs(prediction.mse - errors.mean() / 150) < 3 * prediction.stderr < 0.6 * prediction.mse


def test_partial_dft_counts_the_rare_row_sets_that_alias_two_taps():
    model = sbl.Model(
        priors.Gaussian(np.arange(64) % 32 == 0), matrices.PartialDFT(12, 64), snr_db=60
    )
    odd = np.arange(13)
    errors = sum(1 / (1 + rows / 6 / model.noise_var) for rows in (odd, 12 - odd)) / 64
    prediction = sbl.predict(model, samples=1500)
    expected = hypergeom(64, 32, 12).pmf(odd) @ errors
    assert abs(prediction.mse - expected) < 3 * prediction.stderr < 0.4 * prediction.mse


def test_scatter_of_a_target_under_a_flat_partial_dft_matches_all_row_sets():
    target = gaussian_matrix(np.random.default_rng(0), 2, 8, "complex")
    errors = [
        np.trace(
            target
            @ posterior_covariance(dft_rows(rows, 8), 2 * np.eye(8), 0.3 * np.eye(3))
            @ target.conj().T
        ).real
        / 2
        for rows in itertools.combinations(range(8), 3)
    ]
    prediction = sbl.predict(
        sbl.Model(priors.Gaussian(2), matrices.PartialDFT(3, 8), noise_var=0.3), target=target
    )
    assert (prediction.mse, prediction.scatter) == pytest.approx((np.mean(errors), np.std(errors)))


def test_one_nearly_noiseless_row_acts_as_a_constraint():
    A = np.random.default_rng(0).standard_normal((20, 10))
    noises = (np.where(np.arange(20) == 5, tiny, 1) for tiny in (1e-10, 1e-32))
    errors = [
        sbl.predict(sbl.Model(priors.Gaussian(1), A, noise_cov=noise)).mse for noise in noises
    ]
    assert errors[1] == pytest.approx(errors[0], rel=1e-8)


def test_a_profile_with_few_entries_per_row_is_averaged():
    prediction = sbl.predict(
        sbl.Model(priors.Gaussian(1), matrices.VarianceProfile(np.eye(50)), noise_var=1)
    )
    expected = quad(lambda a: norm.pdf(a) / (1 + a * a), -10, 10)[0]
    assert prediction.mse == pytest.approx(expected, abs=3 * prediction.stderr)


@pytest.mark.parametrize("shape", [(7, 12), (12, 7), (6, 6)])
@pytest.mark.parametrize("spread", [1, 1e5])
def test_a_curve_with_equal_variances_matches_mpmath(shape, spread):
    rng, m = np.random.default_rng(0), shape[1]
    A = gaussian_matrix(rng, *shape, "complex") * np.geomspace(1, spread, m)
    table = sbl.curve(sbl.Model(priors.Gaussian(3), A, noise_var=1), noise_var=[1e-12, 1, 1e6])
    with mp.workdps(60):
        gram = mp.matrix(A).H * mp.matrix(A)
        inverses = [(gram / noise + mp.eye(m) / 3) ** -1 for noise in table.noise_var]
        expected = [float(sum(S[i, i].real for i in range(m))) / m for S in inverses]
    np.testing.assert_allclose(table.mse, expected, rtol=1e-9)
