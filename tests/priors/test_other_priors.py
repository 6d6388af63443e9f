import mpmath as mp
import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import logsumexp
from scipy.stats import laplace, norm, t

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.fields import log_normal, normal

MIXTURE = priors.GaussianMixture([0.5, 0.3, 0.2], [0, 1, 0.01], means=[0, 1, -3])
CASES = [
    (priors.Binary(2.0), "real", 1),
    (priors.Binary(), "complex", 2),
    (priors.QAM(16), "complex", 1),
    (priors.PSK(3), "complex", 1),
    (priors.Laplace(0.5), "complex", 2),
    (priors.StudentT(5), "real", 3),
    (priors.NonNegative(0.3), "real", 1),
    (priors.NonNegative(0.3), "complex", 1),
    (MIXTURE, "real", 1),
]


@pytest.mark.parametrize(("prior", "field", "snapshots"), CASES, ids=str)
def test_sampler_denoiser_moments_and_mmse_describe_one_law(prior, field, snapshots):
    rng, w = np.random.default_rng(0), 1.2 * prior.variances
    x = prior.sample(rng, (20_000, snapshots), field)
    mean, variance = prior.denoise(x + np.sqrt(w) * normal(rng, x.shape, field), w, field)
    mmse = prior.variances * prior.unit_mmse(np.array(1.2), field, snapshots)
    assert np.mean(abs(x - prior.mean) ** 2) == pytest.approx(prior.covariance.diagonal, rel=0.06)
    assert np.mean(abs(mean - x) ** 2) == pytest.approx(mmse, rel=0.05)
    assert variance.mean() == pytest.approx(mmse, rel=0.02)


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (priors.Laplace(), laplace(scale=0.5**0.5).pdf),
        (priors.StudentT(3), t(3, scale=3**-0.5).pdf),
        (priors.NonNegative(1), lambda x: 2 * norm.pdf(x) * (x > 0)),
    ],
    ids=["laplace", "student", "half-normal"],
)
@pytest.mark.parametrize("r", [-2.0, 0.05, 6.0])
def test_denoiser_matches_the_textbook_density(prior, density, r):
    total, first, second = (
        quad(
            lambda x, k=k: x**k * density(x) * np.exp(-((r - x) ** 2) / 0.6),
            -9,
            14,
            points=[0],
            epsabs=0,
            epsrel=1e-12,
        )[0]
        for k in range(3)
    )
    mean, variance = prior.denoise(np.array([[r]]), 0.3, "real")
    assert (mean.item(), variance.item()) == pytest.approx(
        (first / total, second / total - (first / total) ** 2), rel=1e-8
    )


@pytest.mark.parametrize("w", [0.005, 0.07, 1.0, 300.0])
def test_binary_mmse_matches_mpmath(w):
    with mp.workdps(25):
        cuts = (
            [-mp.inf, -1, -20 * w, 0, 20 * w, 1, mp.inf]
            if w < 0.01
            else [-mp.inf, -1, 0, 1, mp.inf]
        )
        scale = mp.npdf(0, 1, mp.sqrt(w))
        expected = scale * mp.quad(
            lambda r: mp.npdf(r, 1, mp.sqrt(w)) / scale * mp.sech(r / w) ** 2, cuts
        )
    assert priors.Binary().unit_mmse(np.array(w), "real", 1) == pytest.approx(
        float(expected), rel=1e-9, abs=0
    )


@pytest.mark.parametrize(("field", "snapshots"), [("real", 1), ("complex", 3)])
def test_general_quadrature_reproduces_the_bernoulli_gaussian_rule(field, snapshots):
    noise = np.array([1e-30, 1e-8, 0.02, 3, 1e8])
    general = 0.1 * priors.GaussianMixture([0.9, 0.1], [0, 1]).unit_mmse(
        noise / 0.1, field, snapshots
    )
    np.testing.assert_allclose(
        general, priors.BernoulliGaussian(0.1).unit_mmse(noise, field, snapshots), rtol=1e-10
    )


def test_the_rule_for_a_ring_reproduces_two_real_parts():
    noise = np.geomspace(0.004, 1e6, 12)
    expected = priors.Binary().unit_mmse(noise, "real", 1)
    np.testing.assert_allclose(priors.PSK(4).unit_mmse(noise, "complex", 1), expected, rtol=1e-9)


def test_quadrature_over_the_plane_reproduces_two_real_parts():
    noise = np.array([1.5, 40.0])
    np.testing.assert_allclose(
        priors.Constellation([1, 1j, -1, -1j]).unit_mmse(noise, "complex", 1),
        priors.Binary().unit_mmse(noise, "real", 1),
        rtol=1e-9,
    )


class Signs(priors.Prior):
    """±1, written as a user would."""

    def sample_unit(self, rng, shape, field):
        return rng.choice([-1.0, 1.0], shape)

    def denoise_unit(self, r, noise_var, field):
        mean = np.tanh(r / noise_var)
        return mean, 1 - mean**2

    def log_marginal_unit(self, r, noise_var, field):
        return logsumexp([log_normal(r - s, noise_var, field) for s in (-1, 1)], 0, b=0.5).sum(
            axis=1
        )


def test_a_users_own_prior_is_predicted_and_checked():
    model = sbl.Model(Signs(), matrices.IID(100, 100), noise_var=1.5)
    assert sbl.predict(model).mse == pytest.approx(
        sbl.predict(model.replace(prior=priors.Binary())).mse, rel=1e-9
    )

    class Unnormalised(Signs):
        def log_marginal_unit(self, r, noise_var, field):
            return super().log_marginal_unit(r, noise_var, field) + 1

    with pytest.raises(ValueError, match=r"integrates to 2\.718"):
        sbl.predict(model.replace(prior=Unnormalised()))


def test_power_and_snr_count_the_mean():
    A = np.random.default_rng(0).random((5, 8))
    model = sbl.Model(MIXTURE, A, snr_db=0)
    x = MIXTURE.sample(np.random.default_rng(1), (8, 100_000), "real")
    assert (model.power(), model.noise_var) == pytest.approx(
        (np.mean(x**2), np.mean((A @ x) ** 2)), rel=0.02
    )


def test_a_real_prior_on_dft_rows_is_refused():
    with pytest.raises(sbl.AssumptionError, match="not circular"):
        sbl.predict(sbl.Model(priors.Binary(), matrices.PartialDFT(100, 128), snr_db=10))


def test_a_constellation_without_symmetry_matches_a_plain_grid():
    rng = np.random.default_rng(0)
    points, weights = rng.standard_normal((5, 2)) @ [1, 1j], rng.dirichlet(np.ones(5))
    points /= np.sqrt(weights @ abs(points) ** 2)
    prior = priors.Constellation(points, probabilities=weights)
    for noise in 0.02, 0.2, 5.0:
        axis, step = np.linspace(-1, 1, 600, retstep=True)
        reach = abs(points).max() + 6 * noise**0.5
        r = reach * np.add.outer(axis, 1j * axis).ravel()[:, None]
        joint = weights * np.exp(-(abs(r - points) ** 2) / noise) / (np.pi * noise) + 1e-300
        mean = joint @ points / joint.sum(axis=1)
        expected = np.sum(joint * abs(points - mean[:, None]) ** 2) * (reach * step) ** 2
        assert prior.unit_mmse(np.array(noise), "complex", 1) == pytest.approx(expected, rel=1e-7)


def test_integrals_that_would_take_many_minutes_are_refused():
    points = np.random.default_rng(0).standard_normal((65, 2)) @ [1, 1j]
    for prior, snapshots, cause in [
        (priors.Constellation(points), 1, "at most 64 points"),
        (priors.GaussianMixture(np.full(10, 0.1), 1, means=points[:10]), 1, "10 peaks"),
        (priors.Laplace(), 10_000, "10000 snapshots"),
    ]:
        with pytest.raises(ValueError, match=cause):
            prior.unit_mmse(np.ones(1), "complex", snapshots)
