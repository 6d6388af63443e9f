import mpmath as mp
import numpy as np
import pytest

from sbltheory import priors
from sbltheory.fields import normal
from tests.oracles import bernoulli_gaussian_mmse, exponential_covariance

FIELDS = ["real", "complex"]


@pytest.mark.parametrize(("field", "snapshots"), [("real", 1), ("complex", 1), ("complex", 12)])
@pytest.mark.parametrize("rate", [0.9, 0.1, 1e-6])
def test_bernoulli_gaussian_mmse_matches_mpmath(field, snapshots, rate):
    noise = np.array([1e-14, 1e-4, 0.03, 0.5, 1e4])
    with mp.workdps(18):
        expected = [float(bernoulli_gaussian_mmse(w, rate, field, 1, snapshots)) for w in noise]
    actual = priors.BernoulliGaussian(rate).unit_mmse(noise, field, snapshots)
    np.testing.assert_allclose(actual, expected, rtol=1e-12)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("snapshots", [1, 3])
@pytest.mark.parametrize(
    "prior", [priors.Gaussian(2.0), priors.BernoulliGaussian(0.3, 2.0)], ids=repr
)
def test_sampler_denoiser_and_mmse_describe_one_law(prior, field, snapshots):
    rng, w = np.random.default_rng(0), 0.4
    x = prior.sample(rng, (100_000, snapshots), field)
    mean, variance = prior.denoise(x + np.sqrt(w) * normal(rng, x.shape, field), w, field)
    mmse = 2 * prior.unit_mmse(np.array(w / 2), field, snapshots)
    assert np.mean(np.abs(x) ** 2) == pytest.approx(prior.covariance.diagonal, rel=0.04)
    assert np.mean(np.abs(mean - x) ** 2) == pytest.approx(mmse, rel=0.03)
    assert variance.mean() == pytest.approx(mmse, rel=0.02)


def test_sparse_draws_exactly_k_and_can_be_reused_at_another_size():
    prior = priors.Sparse(7)
    small = prior.for_size(10)
    assert small.covariance.diagonal == pytest.approx(0.7)
    large = small.for_size(70)
    assert large.covariance.diagonal == pytest.approx(0.1)
    x = large.sample(np.random.default_rng(0), (70, 3), "real")
    assert np.count_nonzero(x.any(axis=1)) == 7


def test_gaussian_draws_have_the_given_complex_covariance():
    covariance = exponential_covariance(0.8j, 3)
    x = priors.Gaussian(covariance=covariance).sample(
        np.random.default_rng(0), (3, 50_000), "complex"
    )
    np.testing.assert_allclose(x @ x.conj().T / 50_000, covariance, atol=0.03)


def test_a_row_or_a_column_is_a_vector():
    for variances in ([[1.0, 2.0]], [[1.0], [2.0]]):
        assert priors.Gaussian(variances).variances.tolist() == [1.0, 2.0]
