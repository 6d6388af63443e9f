import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import bounds, matrices, priors
from sbltheory.fields import KAPPA, normal
from tests.dynamic import stacked

FIELDS = ["real", "complex"]


def model_of(field, shape, f=None, **options):
    rng = np.random.default_rng(2)
    m = shape[-1]
    if f is None:
        f = rng.uniform(0.3, 0.7, m) * (np.exp(2j * rng.random(m)) if field == "complex" else 1)
    prior = priors.Gaussian(rng.uniform(0.5, 2, m))
    return sbl.DynamicModel(
        prior, normal(rng, shape, field), correlation=f, noise_var=0.3, **options
    )


def by_differences(model, steps, theta, innovation=False):
    m, H = model.m, stacked.design(model.matrix.array, steps, steps)

    def covariance(theta):
        parts = theta[m + 1 :].reshape(2 if model.field == "complex" else 1, -1)
        f = parts[0] + 1j * parts[1] if len(parts) == 2 else parts[0]
        p = theta[:m] / (1 - innovation * abs(f) ** 2)
        K = stacked.signal_covariance(model.replace(correlation=f), steps, p)
        return H @ K @ H.conj().T + theta[m] * np.eye(len(H))

    W = np.linalg.inv(covariance(theta))
    slopes = np.array(
        [
            W @ (covariance(theta + h) - covariance(theta - h)) / 2e-6
            for h in 1e-6 * np.eye(len(theta))
        ]
    )
    return KAPPA[model.field] * np.einsum("aij,bji->ab", slopes, slopes).real


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("shape", [(2, 3), (6, 2, 3)])
@pytest.mark.parametrize("innovation", [False, True])
@pytest.mark.parametrize("shared", [False, True])
def test_exact_information(field, shape, innovation, shared):
    model = model_of(field, shape, (0.6 if field == "real" else 0.5 + 0.3j) if shared else None)
    found = bounds.information(model, steps=6, innovation=innovation, shared_correlation=shared)
    expected = by_differences(model, 6, found.point.values, innovation)
    assert found.matrix == pytest.approx(expected, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("field", FIELDS)
def test_whittle_is_what_a_further_step_adds(field):
    model = model_of(field, (2, 3))
    J = {steps: bounds.information(model, steps=steps).matrix for steps in (60, 61, 10**6)}
    rate = bounds.information(model).matrix
    assert J[61] - J[60] == pytest.approx(rate, abs=1e-9)
    assert J[10**6] - J[60] == pytest.approx((10**6 - 60) * rate, rel=1e-9)


@pytest.mark.parametrize("f", [[0.9999, 0.2], [0.9, -0.9], [0.99j, 0.5]])
@pytest.mark.parametrize("steps", [None, 5])
def test_hybrid_is_the_noiseless_limit(f, steps):
    model = sbl.DynamicModel(priors.Gaussian([1, 2]), np.eye(2), correlation=f, noise_var=1e-13)
    hybrid = bounds.information(model, form="hybrid", steps=steps, innovation=True)
    seen = bounds.information(model, steps=steps, innovation=True).known("noise_var")
    kept = ["innovation_var", "correlation"]
    assert seen.crb(kept) == pytest.approx(hybrid.crb(kept), rel=1e-6)


def test_large_system_information():
    model = sbl.DynamicModel(
        priors.Gaussian(1),
        matrices.IID(20, 40),
        correlation=0.8,
        noise_var=0.1,
        matrix_correlation=0,
    )
    exact = bounds.information(model, steps=16).known("noise_var")
    limit = bounds.information(model, steps=16, form="large-system")
    for name in "variances", "correlation":
        assert exact.crb(name).mean() == pytest.approx(limit.crb(name).mean(), rel=0.04)


@pytest.mark.parametrize(
    ("field", "m", "f", "nullity"),
    [
        ("real", 3, 0.7, 0),
        ("real", 3, 0, 1),
        ("real", 4, 0.7, 2),
        ("complex", 4, 0.7, 0),
        ("complex", 4, 0, 1),
        ("complex", 5, 0.7, 3),
        ("real", 5, [0.7] * 3 + [0.2] * 2, 0),
        ("real", 5, [0, 0, 0, 0.5, 0.5], 1),
    ],
)
def test_identifiability_theorem(field, m, f, nullity):
    model = model_of(field, (2, m), f)
    result, information = sbl.identify(model), bounds.information(model)
    assert result.nullity == information.nullity == nullity
    assert abs(information.matrix @ result.null_space).max(initial=0) < 1e-10
    assert (
        sbl.identify(model.replace(matrix=np.tile(model.matrix.array, (9, 1, 1)))).nullity
        == nullity
    )
    assert ("dependent" in str(result) or "white" in str(result)) == bool(nullity)


def test_changing_matrices_remove_the_limit():
    model = sbl.DynamicModel(priors.Gaussian(1), matrices.IID(1, 6), correlation=0.7, noise_var=1)
    assert sbl.identify(model).nullity == 10
    assert sbl.identify(model.replace(matrix_correlation=0)).identifiable
    assert sbl.identify(model.replace(matrix_correlation=0.5), steps=30).identifiable


def test_short_records_zero_variances_and_scope():
    model = sbl.DynamicModel(priors.Gaussian(1), [[1.0]], correlation=0.9, noise_var=0.5)
    assert [sbl.identify(model, steps=steps).nullity for steps in (1, 2, 3)] == [2, 1, 0]
    assert sbl.identify(model).scope == "global"
    two = model.replace(matrix=[[1.0, 1.0]], correlation=[0.9, 0.5])
    assert (sbl.identify(two).identifiable, sbl.identify(two).scope) == (True, "local")
    idle = sbl.identify(two.replace(prior=priors.Gaussian([1, 0])))
    assert idle.confounded == [("correlation[1]",)]


def test_the_margin_is_that_of_the_lagged_covariances():
    model = model_of("complex", (2, 3))
    A, p, f = model.matrix.array, model.prior.variances, model.correlation
    lags = np.arange(80)[:, None]
    outer = np.einsum("ki,li->kli", A, A.conj()).reshape(4, 1, 3)
    slope = p * lags * f ** (lags - 1.0)
    effects = np.dstack([outer * f**lags, outer * slope, outer * 1j * slope])
    effects = np.dstack([effects, np.eye(2).reshape(4, 1, 1) * (lags == 0)])
    effects = (effects * np.where(lags, 2**0.5, 1)).reshape(-1, 10)
    rows = np.vstack([effects.real, effects.imag])
    least = np.linalg.svd(rows / np.linalg.norm(rows, axis=0), compute_uv=False)[-1]
    assert sbl.identify(model).margin == pytest.approx(least)
    crowded = sbl.identify(model_of("real", (1, 12), np.linspace(0.8, 0.9, 12)))
    assert (crowded.identifiable, crowded.margin) == (True, 0)
    assert "in theory only" in str(crowded)


def test_lag_one_warning():
    model = sbl.DynamicModel(priors.Gaussian(1), np.eye(2), correlation=0.9, noise_var=0.5)
    assert sbl.identify(model).identifiable
    assert "stalls" in str(sbl.identify(model))
    assert "stalls" not in str(sbl.identify(model, ["variances", "correlation"]))
    assert "stalls" not in str(sbl.identify(model.replace(matrix=[[1, 1], [0, 1]])))
