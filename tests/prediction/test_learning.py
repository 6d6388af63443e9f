"""Learning curves against a dense loop that shares no code with them or with the estimators."""

import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors

M = 160
IID = matrices.IID(M // 2, M)
SPREAD = matrices.Spectrum(np.sqrt(np.geomspace(8, 0.08, M // 2)), M)
TALL = matrices.Spectrum(np.geomspace(2, 0.5, M // 2), M // 2, n=M)
PROFILE = np.geomspace(1, 0.01, M)


def model_of(prior=None, matrix=IID, noise_var=0.02, **options):
    return sbl.Model(prior or priors.Sparse(matrix.m // 8), matrix, noise_var=noise_var, **options)


def dense_run(draw, method, iterations, noise_var, believed, learns_noise):
    """Squared errors (iterations, m), and the last mean posterior variance."""
    A, (n, m) = draw.A, draw.A.shape
    y, x = draw.y.reshape(n, -1), draw.x.reshape(m, -1)
    centre = np.zeros((m, 1))
    if believed is None:
        p = np.full(m, np.sum(abs(y) ** 2) / np.sum(abs(A) ** 2) / y.shape[1])
        noise_var = 0.1 * np.mean(abs(y) ** 2) if learns_noise else noise_var
    else:
        p, centre = np.full(m, believed.covariance.diagonal), centre + believed.mean[..., None]
    errors = []
    for _ in range(iterations):
        weighted = np.linalg.solve((A * p) @ A.conj().T + noise_var * np.eye(n), A).conj().T
        S, Q = np.einsum("in,ni->i", weighted, A).real, weighted @ (y - A @ centre)
        mean, variance = centre + p[:, None] * Q, p - p * p * S
        if learns_noise:
            misfit, used = np.sum(abs(y - A @ mean) ** 2) / y.shape[1], p @ S
            noise_var = (
                (misfit + noise_var * used) / n if method == "em-sbl" else misfit / (n - used)
            )
        if method == "gvamp":
            r, w = centre + Q / S[:, None], (1 / S - p)[:, None]
            mean, variance = believed.denoise(r, w, "complex" if np.iscomplexobj(A) else "real")
            capped = np.minimum(variance.mean(axis=1, keepdims=True), w / 1.001)
            p, centre = (capped * w / (w - capped))[:, 0], (w * mean - capped * r) / (w - capped)
        elif method == "em-sbl":
            p = np.mean(abs(mean) ** 2, axis=1) + variance
        else:
            p = p * np.mean(abs(Q) ** 2, axis=1) / S
        errors.append(np.mean(abs(mean - x) ** 2, axis=1))
    return np.array(errors), variance.mean()


def simulated(model, method, iterations, trials, assumed=None, learn=None):
    believed = assumed.prior if assumed else model.prior if method == "gvamp" else None
    settings = method, iterations, (assumed or model).noise_var, believed, bool(learn)
    runs = [dense_run(model.sample(seed), *settings) for seed in range(trials)]
    return np.array([run[0] for run in runs]), np.array([run[1] for run in runs])


def assert_close(trials, theory, bias=5 / M):
    stderr = trials.std(axis=0) / np.sqrt(len(trials))
    assert (abs(trials.mean(axis=0) - theory) < 3.5 * stderr + bias * theory).all()
    assert (stderr < 0.08 * theory).all()


CASES = {
    "em": ("em-sbl", 14, model_of(), {}),
    "mackay, complex": ("mackay-sbl", 6, model_of(matrix=SPREAD, field="complex"), {}),
    "em's noise": ("em-sbl", 12, model_of(matrix=SPREAD), {"learn": "noise_var"}),
    "mackay's noise": ("mackay-sbl", 6, model_of(matrix=SPREAD), {"learn": "noise_var"}),
    "noise, tall": ("mackay-sbl", 6, model_of(matrix=TALL), {"learn": "noise_var"}),
    "wrong noise": (
        "em-sbl",
        8,
        model_of(matrix=SPREAD),
        {"assumed": model_of(priors.Gaussian(PROFILE), SPREAD, 0.002)},
    ),
    "snapshots": ("em-sbl", 6, model_of(noise_var=0.1, snapshots=3), {}),
    "laplace": ("mackay-sbl", 6, model_of(priors.Laplace()), {}),
    "dft": ("em-sbl", 4, model_of(matrix=matrices.PartialDFT(M // 2, M)), {}),
    "gvamp": ("gvamp", 5, model_of(matrix=SPREAD, noise_var=0.05), {}),
    "gvamp, a mean": ("gvamp", 4, model_of(priors.NonNegative(0.7), noise_var=0.1), {}),
    "gvamp, wrong prior": (
        "gvamp",
        5,
        model_of(),
        {"assumed": model_of(priors.BernoulliGaussian(0.5, 0.2), noise_var=0.005)},
    ),
}


@pytest.mark.parametrize(("method", "iterations", "model", "options"), CASES.values(), ids=CASES)
def test_curve_follows_a_dense_loop(method, iterations, model, options):
    prediction = sbl.predict(model, method, iterations=iterations, **options)
    errors, reported = simulated(model, method, iterations, 70, **options)
    assert_close(errors.mean(axis=2), prediction.history)
    assert_close(reported, prediction.reported_mse, bias=10 / M)
    assert prediction.kind == "heuristic"
    assert 0 < prediction.stderr < 0.03 * prediction.mse


def test_a_given_matrix_follows_its_own_draws():
    model = sbl.Model(
        priors.Sparse(20), np.random.default_rng(0).choice([-3, 3], (80, M)), snr_db=12
    )
    errors, _ = simulated(model, "em-sbl", 8, 70)
    assert_close(errors.mean(axis=2), sbl.predict(model, "em-sbl", iterations=8).history)


@pytest.mark.parametrize("matrix", [IID, SPREAD, matrices.IID(M, M), matrices.IID(3 * M, M)])
@pytest.mark.parametrize("noise_var", [1e-9, 0.1, 1e4])
def test_first_iteration_from_the_true_variances_is_lmmse(matrix, noise_var):
    model = model_of(priors.Gaussian(PROFILE), matrix, noise_var)
    first = sbl.predict(model, "em-sbl", iterations=1, assumed=model)
    exact = sbl.predict(model, "lmmse")
    assert first.mse == pytest.approx(exact.mse, rel=0.01)
    assert first.reported_mse == pytest.approx(exact.mse, rel=2e-3)
    assert first.per_component == pytest.approx(exact.per_component, rel=0.1)


def test_gvamp_stays_at_lmmse_with_a_gaussian_prior():
    model = model_of(priors.Gaussian(PROFILE), SPREAD)
    exact = [sbl.predict(model, "lmmse").mse] * 8
    assert sbl.predict(model, "gvamp", iterations=8).history.tolist() == exact
    # The same law under another name goes through the recursion, whose directions then run out.
    disguised = model.replace(prior=priors.BernoulliGaussian(1, PROFILE))
    history = sbl.predict(disguised, "gvamp", iterations=8, samples=2**15).history
    assert history == pytest.approx(exact, rel=0.005)


def test_first_iteration_is_mismatched_lmmse_per_component_and_on_a_target():
    start = np.roll(PROFILE, 40) * (np.arange(M) % 7 > 0)
    model = model_of(priors.Gaussian(PROFILE * (np.arange(M) < 140)), SPREAD)
    options = {"assumed": model_of(priors.Gaussian(start), SPREAD, 0.1)}
    for target in None, np.random.default_rng(0).standard_normal((5, M)) * PROFILE:
        exact = sbl.predict(model, "lmmse", target=target, **options)
        first = sbl.predict(model, "em-sbl", iterations=1, target=target, samples=2**15, **options)
        assert first.mse == pytest.approx(exact.mse, rel=0.01)
        assert first.reported_mse == pytest.approx(exact.reported_mse, rel=0.01)
        assert first.per_component == pytest.approx(exact.per_component, rel=0.15, abs=1e-12)


def test_coloured_noise_is_whitened():
    noise = np.geomspace(0.1, 0.001, M // 2)
    coloured = sbl.Model(priors.Sparse(20), SPREAD, noise_cov=noise)
    white = model_of(matrix=matrices.Spectrum(SPREAD.singular_values / noise**0.5, M), noise_var=1)
    curves = [sbl.predict(model, "em-sbl", iterations=5).history for model in (coloured, white)]
    assert curves[0] == pytest.approx(curves[1], rel=1e-6)


@pytest.mark.parametrize("method", ["em-sbl", "mackay-sbl", "gvamp"])
@pytest.mark.parametrize("unit", [1e-80, 1e80])
def test_units_do_not_matter(method, unit):
    scaled = model_of(priors.Sparse(20, unit), noise_var=0.02 * unit)
    curves = [sbl.predict(model, method, iterations=5).history for model in (model_of(), scaled)]
    assert curves[1] / unit == pytest.approx(curves[0], rel=1e-6)


def test_stderr_is_the_scatter_between_seeds():
    runs = [sbl.predict(model_of(), "em-sbl", iterations=6, seed=seed) for seed in range(12)]
    stated = np.sqrt(np.mean([run.history_stderr**2 for run in runs], axis=0))
    assert np.std([run.history for run in runs], axis=0, ddof=1) == pytest.approx(stated, rel=0.6)


def test_best_iteration_comes_before_the_end_and_gvamp_leads_vamp():
    assert 8 < sbl.predict(model_of(), "em-sbl", iterations=30).best_iteration < 25
    gvamp, vamp = (
        sbl.predict(model_of(), name, iterations=12).history for name in ("gvamp", "vamp")
    )
    assert gvamp[1] < 0.9 * vamp[1]
    assert gvamp[-1] == pytest.approx(vamp[-1], rel=0.04)


def test_curve_has_one_prediction_per_noise_level():
    table = sbl.curve(model_of(), "em-sbl", noise_var=[0.1, 0.01], iterations=4)
    each = [sbl.predict(model_of(noise_var=v), "em-sbl", iterations=4).mse for v in (0.1, 0.01)]
    assert table.mse.tolist() == pytest.approx(each, rel=1e-9)


@pytest.mark.parametrize("learn", [None, "noise_var"])
def test_converged_value_is_that_of_a_long_dense_run(learn):
    # With a held noise this takes the stationary equations, and otherwise it runs the curve out.
    model = model_of(priors.Sparse(12), matrices.IID(144, 48), 0.05, field="complex")
    errors, reported = simulated(model, "mackay-sbl", 40, 40, learn=learn)
    prediction = sbl.predict(model, "mackay-sbl", learn=learn)
    assert_close(errors[:, -1].mean(axis=1), prediction.mse)
    assert_close(reported, prediction.reported_mse)
    assert prediction.history is None


REFUSED = {
    "noise_var > 0": (model_of(noise_var=0), {}),
    "160 dB": (model_of(noise_var=1e-20), {}),
    "independent components": (model_of(priors.Gaussian(covariance=np.eye(M) + 0.5)), {}),
    "linear output": (model_of(output=sbl.outputs.Sign()), {}),
    "share a bias": (model_of(priors.NonNegative(0.1), snapshots=2), {}),
    "zero mean": (model_of(), {"assumed": model_of(priors.NonNegative(0.1))}),
    "does not apply": (model_of(priors.Sparse(9), np.fft.fft(np.eye(M))[:80]), {}),
    "few singular values": (
        model_of(priors.Sparse(9), IID.sample(np.random.default_rng(0), "real") + 0.2),
        {},
    ),
    "aligned with a given": (model_of(priors.Sparse(9), np.eye(M)), {"target": np.ones(M)}),
    "mean of the prior": (
        model_of(priors.NonNegative(0.1), matrices.PartialDFT(120, M)),
        {"seed": 1},
    ),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_their_cause(cause):
    model, options = REFUSED[cause]
    with pytest.raises(sbl.AssumptionError, match=cause):
        sbl.predict(model, "em-sbl", iterations=3, **options)


@pytest.mark.parametrize("iterations", [3, None])
def test_errors_too_rare_to_sample_are_refused(iterations):
    model = model_of(priors.Binary(), matrices.IID(M, M), 0.01)
    with pytest.raises(sbl.AssumptionError, match="too rare"):
        sbl.predict(model, "gvamp", iterations=iterations, samples=4096)


def test_too_many_iterations_are_refused_at_once():
    with pytest.raises(ValueError, match="at most 300"):
        sbl.predict(model_of(), "em-sbl", iterations=5000)
