import json

import mpmath as mp
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import sbltheory as sbl
from sbltheory import matrices, priors
from tests.oracles import amp_fixed_point, bernoulli_gaussian_mmse

M = 10**12


def iid_mse(rate, ratio, noise_var, field="real", **options):
    matrix = matrices.IID(round(ratio * M), M)
    model = sbl.Model(priors.BernoulliGaussian(rate), matrix, noise_var=noise_var, field=field)
    return sbl.predict(model, **options).mse


def test_reference_cases(shared):
    cases = json.loads((shared / "reference.json").read_text())["cases"]
    assert cases
    for case in cases:
        m = case.get("m", 10**6)
        n = round(case["delta"] * m)
        if case["matrix"] == "geometric":
            values = np.geomspace(case["kappa"], 1, n)
            matrix = matrices.Spectrum(values * np.sqrt(m / (values @ values)), m)
        else:
            matrix = {"iid": matrices.IID, "row_orthogonal": matrices.RowOrthogonal}[
                case["matrix"]
            ](n, m)
        prior = priors.Binary() if case["prior"] == "binary" else priors.Gaussian(case["var"])
        if "rho" in case:
            prior = priors.BernoulliGaussian(case["rho"], case["var"])
        output = sbl.outputs.Sign() if case["output"] == "sign" else None
        field = "complex" if case["complex"] else "real"
        model = sbl.Model(prior, matrix, noise_var=case["noise_var"], output=output, field=field)
        assert sbl.predict(model).mse == pytest.approx(case["mse"], rel=1e-10, abs=0), case


@pytest.mark.parametrize("seed", range(10))
def test_random_points_of_the_whole_range_match_mpmath(seed):
    rng = np.random.default_rng(seed)
    rate, noise_var = 10 ** rng.uniform(-6, -0.1), 10 ** rng.uniform(-14, 0)
    ratio = round(rate * 10 ** rng.uniform(-0.2, 1.2) * M) / M
    field = ["real", "complex"][seed % 2]
    mse = iid_mse(rate, ratio, noise_var, field)
    assert mse == pytest.approx(
        amp_fixed_point(rate, ratio, noise_var, field, mse), rel=1e-10, abs=0
    )
    # The recursion itself shows that this root is the one reached from the uninformed start.
    assert mse == pytest.approx(
        iid_mse(rate, ratio, noise_var, field, iterations=600), rel=1e-8, abs=0
    )


@pytest.mark.parametrize(("rate", "field"), [(0.25, "real"), (1e-6, "real"), (0.05, "complex")])
def test_each_side_of_a_threshold_at_a_distance_of_one_in_a_million(rate, field):
    noise_var = 1e-14

    def ratio_with_fixed_point(log_w):
        w = np.exp(log_w)
        return float(bernoulli_gaussian_mmse(w, rate, field) / (w - noise_var))

    peak = minimize_scalar(
        lambda u: -ratio_with_fixed_point(u), bounds=(-7, 0), options={"xatol": 1e-4}
    )
    for side in (-1, 1):
        ratio = round(-peak.fun * (1 + side * 1e-6) * M) / M
        mse = iid_mse(rate, ratio, noise_var, field)
        w = noise_var + mse / ratio
        assert peak.x < np.log(w) < peak.x + 0.02 if side < 0 else w < 1e-12
        assert mse == pytest.approx(
            amp_fixed_point(rate, ratio, noise_var, field, mse), rel=1e-8, abs=0
        )


@pytest.mark.parametrize("ratio", [0.25, 1.0, 4.0])
@pytest.mark.parametrize("noise_var", [1e-20, 0.1, 1e6])
def test_gaussian_prior_matches_the_marchenko_pastur_integral(ratio, noise_var):
    with mp.workdps(40):
        low, high = (1 - 1 / mp.sqrt(ratio)) ** 2, (1 + 1 / mp.sqrt(ratio)) ** 2
        cuts = [low, *(low + mp.mpf(10) ** k for k in range(-24, 0, 4) if not low), high]
        bulk = mp.quad(lambda t: mp.sqrt((high - t) * (t - low)) / (t * (t + noise_var)), cuts)
        expected = float(mp.re(max(0, 1 - ratio) + ratio * noise_var * bulk / (2 * mp.pi)))
    model = sbl.Model(priors.Gaussian(1), matrices.IID(int(100 * ratio), 100), noise_var=noise_var)
    assert sbl.predict(model).mse == pytest.approx(expected, rel=1e-11, abs=0)


def test_distinct_variances_satisfy_the_recursion_component_by_component():
    variances = np.random.default_rng(0).lognormal(0, 2, 3000)
    variances[:10] = 0
    model = sbl.Model(
        priors.BernoulliGaussian(0.2, variances), matrices.IID(1200, 3000), noise_var=1e-3
    )
    prediction = sbl.predict(model)
    assert prediction.per_component.mean() == pytest.approx(prediction.mse, rel=1e-12)
    assert not prediction.per_component[:10].any()
    w = 1e-3 + prediction.mse / 0.4
    for i in (10, variances.argmax(), 10 + variances[10:].argmin()):
        expected = float(bernoulli_gaussian_mmse(w, 0.2, "real", variances[i]))
        assert prediction.per_component[i] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("noise", [{"snr_db": 25}, {"noise_cov": np.geomspace(1e-4, 1e-2, 200)}])
def test_amp_and_vamp_iterate_to_the_same_fixed_point(noise):
    prior = priors.BernoulliGaussian(0.2, np.geomspace(1, 0.01, 400))
    model = sbl.Model(prior, matrices.IID(200, 400), **noise)
    amp, vamp = (sbl.predict(model, method, iterations=100).history for method in ("amp", "vamp"))
    assert amp[-1] == pytest.approx(sbl.predict(model).mse, rel=1e-9)
    assert vamp[-1] == pytest.approx(amp[-1], rel=1e-9)
    assert (vamp[:5] < amp[:5]).all()


@pytest.mark.parametrize("family", [matrices.IID, matrices.RowOrthogonal])
def test_without_noise_recovery_is_exact_above_the_threshold_only(family):
    model = sbl.Model(priors.BernoulliGaussian(0.1), family(500, 1000), noise_var=0)
    mse = sbl.curve(model, n=[207, 208, 1000]).mse
    assert mse[0] > 0.01
    assert mse[1] == mse[2] == 0
