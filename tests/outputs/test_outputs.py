import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

import sbltheory as sbl
from sbltheory import matrices, outputs, priors
from sbltheory.algorithms import solve
from sbltheory.fields import normal
from sbltheory.validation import simulate

OUTPUTS = [
    outputs.Sign(),
    outputs.Probit(0.3),
    outputs.Quantiser(3),
    outputs.Magnitude(),
    outputs.Outliers(0.1, 9),
]
FIELDS = ["real", "complex"]


@pytest.mark.parametrize("output", OUTPUTS, ids=repr)
@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize(("variance", "centre_power"), [(0.02, 1.0), (1.0, 0.5)])
def test_sampler_posterior_and_theory_describe_one_channel(output, field, variance, centre_power):
    rng = np.random.default_rng(0)
    centre = np.sqrt(centre_power) * normal(rng, (60_000, 1), field)
    t = centre + np.sqrt(variance) * normal(rng, centre.shape, field)
    fixed = output.for_power(variance + centre_power, field)
    shift, remaining = fixed.posterior(
        fixed.apply(t, rng, field), centre, np.array(variance), field
    )
    expected = variance * (1 - output.explained(np.array(variance), np.array(centre_power), field))
    assert np.mean(abs(centre + shift - t) ** 2) == pytest.approx(expected, rel=0.06)
    assert remaining.mean() == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("variance", [1e-5, 0.01, 30])
def test_quantiser_matches_adaptive_quadrature_and_one_bit_is_the_sign(variance):
    edges = np.array([-np.inf, -0.7, 0, 0.7, np.inf])

    def explained(u):
        z = (edges - u) / np.sqrt(variance)
        mass = np.where(z[:-1] > 0, -np.diff(norm.sf(z)), np.diff(norm.cdf(z)))
        return norm.pdf(u) * np.sum(np.diff(norm.pdf(z)) ** 2 / np.maximum(mass, 1e-300))

    expected = 2 * quad(explained, 0, 9, points=[0.03, 0.67, 0.7, 0.73], epsabs=0, epsrel=1e-11)[0]
    arguments = np.array(variance), np.array(1.0), "real"
    assert outputs.Quantiser(2, 0.7).explained(*arguments) == pytest.approx(expected, rel=1e-9)
    assert outputs.Quantiser(1).explained(*arguments) == pytest.approx(
        outputs.Sign().explained(*arguments), rel=1e-10
    )


@pytest.mark.parametrize("centre_power", [1e-3, 0.7, 30])
def test_complex_magnitude_matches_the_double_integral(centre_power):
    from scipy.special import i0e, i1e

    nodes, weights = np.polynomial.legendre.leggauss(400)
    rho, y = (
        3 * np.sqrt(centre_power) * (nodes[:, None] + 1),
        (3 * np.sqrt(centre_power) + 4) * (nodes + 1),
    )
    density = (
        4
        * y
        * rho
        / centre_power
        * np.exp(-((y - rho) ** 2) - rho**2 / centre_power)
        * i0e(2 * y * rho)
    )
    shift = y * i1e(2 * y * rho) / i0e(2 * y * rho)
    area = 3 * np.sqrt(centre_power) * (3 * np.sqrt(centre_power) + 4)
    expected = area * weights @ (density * shift**2) @ weights - centre_power
    actual = outputs.Magnitude().explained(np.array(1.0), np.array(centre_power), "complex")
    assert actual == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("output", OUTPUTS, ids=repr)
@pytest.mark.parametrize("n", [600, 1800])
def test_an_iid_spectrum_gives_the_iid_landscape(output, n):
    values = np.linalg.svd(np.random.default_rng(0).standard_normal((n, 900)), compute_uv=False)
    model = sbl.Model(priors.BernoulliGaussian(0.3), matrices.IID(n, 900), snr_db=20, output=output)
    spectrum = matrices.Spectrum(values * np.sqrt(900 / (values @ values)), 900, n=n)
    iid, haar = sbl.landscape(model), sbl.landscape(model.replace(matrix=spectrum))
    assert haar.reached.mse == pytest.approx(iid.reached.mse, rel=0.01)
    assert haar.mutual_information == pytest.approx(iid.mutual_information, rel=0.002)


@pytest.mark.parametrize(
    "matrix", [matrices.IID(150, 100), matrices.Spectrum(np.geomspace(3, 0.3, 70), 100)], ids=repr
)
def test_an_output_that_changes_nothing_gives_the_linear_results(matrix):
    model = sbl.Model(priors.BernoulliGaussian(0.3), matrix, noise_var=0.03)
    same = model.replace(noise_var=0.01, output=outputs.Outliers(1, 0.02))
    for options in ({}, {"iterations": 3}):
        assert sbl.predict(same, "vamp", **options).mse == pytest.approx(
            sbl.predict(model, "vamp", **options).mse, rel=1e-9
        )
    assert sbl.landscape(same).mutual_information == pytest.approx(
        sbl.landscape(model).mutual_information, rel=1e-9
    )


@pytest.mark.parametrize("output", OUTPUTS, ids=repr)
@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize(
    "matrix",
    [matrices.IID(400, 100), matrices.Spectrum(np.geomspace(2, 0.5, 100), 100, n=400)],
    ids=repr,
)
def test_the_algorithms_reach_their_state_evolution(output, field, matrix):
    model = sbl.Model(priors.Gaussian(1), matrix, snr_db=20, output=output, field=field)
    row = simulate(model, trials=8, workers=1).iloc[0]
    assert row.simulated_median == pytest.approx(row.mse, rel=0.35)
    assert row.failures <= 1


def test_phase_retrieval_learns_nothing_below_the_weak_threshold():
    for field, weak in (("real", 500), ("complex", 1000)):
        model = sbl.Model(
            priors.Gaussian(1),
            matrices.IID(1, 1000),
            noise_var=0,
            output=outputs.Magnitude(),
            field=field,
        )
        below, above = sbl.curve(model, n=[weak - 5, weak + 5]).mse
        assert below == 1
        assert 0.9 < above < 0.999


def test_data_that_the_output_cannot_give_is_refused():
    with pytest.raises(ValueError, match="only -1 and 1"):
        solve(np.eye(2), [0, 1], prior=priors.Gaussian(1), noise_var=0, output=outputs.Sign())
    model = sbl.Model(priors.Gaussian(1), np.eye(60), noise_var=0.1, output=outputs.Sign())
    for method in ("lmmse", "vamp"):
        with pytest.raises(sbl.AssumptionError):
            sbl.predict(model, method)


def test_magnitudes_through_orthogonal_rows_leave_message_passing_uninformed():
    model = sbl.Model(
        priors.BernoulliGaussian(0.1, 1e30),
        matrices.RowOrthogonal(200, 256),
        snr_db=30,
        output=outputs.Magnitude(),
    )
    assert sbl.predict(model).nmse_db == pytest.approx(0, abs=1e-9)
    assert sbl.landscape(model).optimal.nmse_db < -30


def test_ambiguous_magnitudes_and_an_aligned_mean_are_refused():
    A = np.random.default_rng(0).standard_normal((400, 100))
    model = sbl.Model(priors.Gaussian(), A, snr_db=30, output=outputs.Magnitude())
    with pytest.raises(sbl.AssumptionError, match="conjugate"):
        sbl.predict(model.replace(matrix=A * np.exp(1j * np.arange(100)), field="complex"))
    with pytest.raises(sbl.AssumptionError, match="aligned"):
        sbl.predict(
            model.replace(prior=priors.NonNegative(0.3), matrix=A - A.mean(1, keepdims=True))
        )


@pytest.mark.parametrize("method", ["gamp", "vamp"])
def test_every_snapshot_finds_its_phase(method):
    model = sbl.Model(
        priors.BernoulliGaussian(0.3),
        matrices.IID(300, 300),
        snr_db=30,
        output=outputs.Magnitude(),
        snapshots=3,
    )
    assert simulate(model, method, trials=4, workers=1).simulated_nmse_db[0] < -30
