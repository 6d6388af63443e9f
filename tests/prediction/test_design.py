import json
import math

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

import sbltheory as sbl
from sbltheory import matrices, outputs, priors

SPARSE = priors.BernoulliGaussian(0.2)


def test_reference_thresholds(shared):
    sign, binary = {"output": outputs.Sign()}, priors.Binary()
    routes = {
        "bp_threshold_bg_real": lambda c: sbl.threshold(priors.BernoulliGaussian(c["rho"])),
        "bp_threshold_bg_complex": lambda c: sbl.threshold(
            priors.BernoulliGaussian(c["rho"]), field="complex"
        ),
        "bp_threshold_binary": lambda c: sbl.threshold(binary),
        "binary_perceptron_alpha_amp": lambda c: sbl.threshold(binary, **sign),
        "binary_perceptron_alpha_it": lambda c: sbl.threshold(binary, "optimal", **sign),
        "real_phase_retrieval_alpha_amp": lambda c: sbl.threshold(
            priors.Gaussian(), output=outputs.Magnitude()
        ),
        "donoho_tanner_signed": lambda c: (
            c["k_over_m"] / sbl.threshold(priors.BernoulliGaussian(c["k_over_m"]), "l1")
        ),
        "donoho_tanner_nonnegative": lambda c: (
            c["k_over_m"] / sbl.threshold(priors.NonNegative(c["k_over_m"]), "l1")
        ),
    }
    for constant in json.loads((shared / "reference.json").read_text())["constants"]:
        assert routes[constant["kind"]](constant) == pytest.approx(constant["value"], rel=1e-9), (
            constant
        )


@pytest.mark.parametrize("rate", [1e-5, 0.03, 0.7])
def test_l1_threshold_lies_on_the_parametric_curve(rate):
    def ratio(z):
        return 2 * norm.pdf(z) / (z + 2 * (norm.pdf(z) - z * norm.sf(z)))

    z = brentq(lambda z: ratio(z) * (1 - z * norm.sf(z) / norm.pdf(z)) - rate, 0, 8, xtol=1e-14)
    assert sbl.threshold(priors.BernoulliGaussian(rate), "l1") == pytest.approx(ratio(z), rel=1e-9)


@pytest.mark.parametrize(
    ("prior", "options"),
    [
        (priors.BernoulliGaussian(0.3, np.tile([1, 1e-3], 5000)), {"field": "complex"}),
        (SPARSE, {"snapshots": 4}),
        (priors.NonNegative(0.2), {}),
        (SPARSE, {"output": outputs.Outliers(0.3, 1)}),
        (SPARSE, {"output": outputs.Magnitude(), "field": "complex"}),
        (priors.Binary(), {"output": outputs.Quantiser(2)}),
    ],
    ids=str,
)
@pytest.mark.parametrize("method", ["amp", "optimal"])
def test_the_predicted_error_vanishes_at_the_threshold(prior, options, method):
    rows = 10_000 * sbl.threshold(prior, method, **options)
    model = sbl.Model(prior, matrices.IID(1, 10_000), noise_var=0, **options)
    below, above = sbl.curve(model, method, n=[math.floor(rows - 0.01), math.ceil(rows + 0.01)]).mse
    assert below > 1e-5
    assert above == 0


def test_signs_never_recover_a_continuous_signal():
    assert sbl.threshold(SPARSE, output=outputs.Sign()) == math.inf
    assert sbl.threshold(priors.Binary(), output=outputs.Probit(0.1)) == math.inf


def test_the_hard_phase_has_three_fixed_points():
    model = sbl.Model(SPARSE, matrices.IID(300, 1000), noise_var=1e-6)
    found = sbl.landscape(model)
    assert [point.stable for point in found.fixed_points] == [True, False, True]
    assert found.is_hard
    assert found.reached.mse == pytest.approx(sbl.predict(model).mse)
    assert found.optimal.mse == pytest.approx(sbl.predict(model, "optimal").mse)


@pytest.mark.parametrize(
    "matrix", [matrices.IID(300, 1000), matrices.RowOrthogonal(300, 1000)], ids=repr
)
def test_the_optimal_error_jumps_where_the_information_is_continuous(matrix):
    model = sbl.Model(SPARSE, matrix, snr_db=0)
    jump = sbl.require(model, nmse_db=-15, solve_for="snr_db", method="optimal")
    before, after = (sbl.landscape(model.replace(snr_db=jump + side)) for side in (-1e-6, 1e-6))
    assert before.optimal.mse > 20 * after.optimal.mse
    assert before.mutual_information == pytest.approx(after.mutual_information, rel=1e-6)


def test_gaussian_information_is_the_log_determinant():
    model = sbl.Model(
        priors.Gaussian(np.geomspace(1, 0.01, 300)),
        matrices.IID(200, 300),
        snr_db=20,
        field="complex",
    )
    A = model.sample(0).A
    exact = np.linalg.slogdet(
        np.eye(200) + A * model.prior.variances @ A.conj().T / model.noise_var
    )[1]
    assert sbl.landscape(model).mutual_information == pytest.approx(exact / 300, rel=0.01)


@pytest.mark.parametrize("family", [matrices.IID, matrices.RowOrthogonal])
def test_require_gives_the_least_value(family):
    model = sbl.Model(SPARSE, family(500, 1000), snr_db=30)
    n, snr_db = (sbl.require(model, nmse_db=-29, solve_for=name) for name in ("n", "snr_db"))
    fewer, enough = sbl.curve(model, n=[n - 1, n]).nmse_db
    assert fewer > -29 >= enough
    assert sbl.predict(model.replace(snr_db=snr_db)).nmse_db == pytest.approx(-29, abs=1e-8)


def test_require_says_how_close_it_got():
    model = sbl.Model(priors.Gaussian(1), matrices.IID(50, 100), snr_db=10)
    with pytest.raises(ValueError, match=r"least error found is -3\.01 dB"):
        sbl.require(model, nmse_db=-10, solve_for="snr_db")


def test_a_large_grid_is_drawn_as_a_phase_diagram():
    model = sbl.Model(SPARSE, matrices.IID(1, 1000), snr_db=60)
    table = sbl.curve(
        model, ["amp", "optimal"], rate=np.linspace(0.1, 0.9, 11), n=np.arange(50, 1000, 80)
    )
    ax = sbl.plot(table)
    np.testing.assert_allclose(ax.collections[0].get_array().T.ravel(), table.nmse_db[:132])
    assert ax.get_legend().get_texts()[0].get_text() == "hard phase"


@pytest.mark.parametrize("n", [140, 190])
def test_the_optimal_branch_without_noise_is_the_limit_of_little_noise(n):
    model = sbl.Model(
        priors.GaussianMixture([0.9, 0.1], [1e-6, 1]), matrices.IID(n, 1000), noise_var=0
    )
    none, little = sbl.curve(model, "optimal", noise_var=[0, 1e-16]).mse
    assert none == pytest.approx(little, rel=1e-6)


def test_require_stays_within_the_range_of_the_theory():
    model = sbl.Model(
        priors.Sparse(10, np.geomspace(1, 0.5, 256)), matrices.PartialDFT(128, 256), snr_db=20
    )
    n = sbl.require(model, nmse_db=-29)
    fewer, enough = sbl.curve(model, n=[n - 1, n]).nmse_db
    assert fewer > -29 >= enough


def test_require_looks_below_the_model_when_a_mismatch_spoils_high_snr():
    model = sbl.Model(priors.Gaussian(1), matrices.IID(50, 100), snr_db=60)
    assumed = model.replace(
        prior=priors.Gaussian(np.repeat([1, 1e-9], 50)), noise_var=model.noise_var
    )
    assert sbl.predict(model, assumed=assumed).nmse_db > 0
    snr_db = sbl.require(model, nmse_db=-0.3, solve_for="snr_db", assumed=assumed)
    assert sbl.curve(model, assumed=assumed, snr_db=snr_db).nmse_db[0] == pytest.approx(
        -0.3, abs=1e-4
    )
