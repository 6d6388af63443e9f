import mpmath as mp
import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import bounds, matrices, priors
from sbltheory.algorithms import track
from sbltheory.fields import normal
from tests.dynamic import stacked

FIELDS = ["real", "complex"]


def case(field, kind="constant", shared=False, n=2, m=3, steps=60):
    rng = np.random.default_rng(3)
    f = rng.uniform(0.3, 0.7, m) * (
        np.exp(1j * rng.random(m)) if field == "complex" else np.sign(rng.normal(size=m))
    )
    A = normal(rng, (n, m) if kind == "constant" else (steps, n, m), field)
    prior = priors.Gaussian(rng.uniform(0.5, 2, m))
    return sbl.DynamicModel(prior, A, correlation=f[0] if shared else f, noise_var=0.2), A


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("kind", ["constant", "record"])
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize(
    ("steps", "lag"), [(1, 0), (7, 0), (7, 2), (7, 6), (7, -3), (21, 9), (60, 3)]
)
def test_kalman_matches_the_stacked_posterior(field, kind, shared, steps, lag):
    model, A = case(field, kind, shared)
    expected = stacked.errors(model, A, steps, lag)
    found = sbl.predict(model, steps=steps, lag=lag)
    assert found.kind == "exact"
    assert found.per_component == pytest.approx(expected, rel=1e-11)
    crb = bounds.recursive_information(model, steps=steps, lag=lag).crb()
    assert crb.reshape(-1, 3).sum(axis=0) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("lag", [-2, 0, 1, 7, None])
def test_steady_state_with_a_full_prior_and_a_target(field, shared, lag):
    model, A = case(field, shared=shared)
    model = model.replace(prior=priors.Gaussian(covariance=0.2 + np.diag([1, 2, 3])))
    B = normal(np.random.default_rng(0), (2, 3), field)
    expected = stacked.errors(model, A, 90, 45 if lag is None else lag, target=B)
    assert sbl.predict(model, lag=lag, target=B).per_component == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("kind", ["constant", "record"])
@pytest.mark.parametrize("shared", [False, True])
def test_full_smoothing_gives_every_step(kind, shared):
    model, A = case("complex", kind, shared)
    found = sbl.predict(model, steps=5, lag=None)
    expected = [stacked.errors(model, A, 5, lag).mean() for lag in range(4, -1, -1)]
    assert found.history == pytest.approx(expected, rel=1e-11)
    assert found.mse == pytest.approx(np.mean(expected), rel=1e-11)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_units_and_a_pruned_state(scale):
    prior = priors.Gaussian([scale**2, 0])
    for f in 0.9, [0.9, 0.5]:
        model = sbl.DynamicModel(prior, [[1, 1]], correlation=f, noise_var=scale**2)
        for steps in 50, 10**9, None:
            found = sbl.predict(model, steps=steps).per_component / scale**2
            assert found == pytest.approx([0.303568, 0], abs=1e-6)


@pytest.mark.parametrize("n", [2, 4])
@pytest.mark.parametrize("f", [[0.9, 0.5, 0.99], [0.9] * 3, [1, 1, 0]])
def test_high_snr_against_mpmath(n, f):
    A = np.random.default_rng(0).normal(size=(n, 3))
    model = sbl.DynamicModel(priors.Gaussian(1), A, correlation=f, snr_db=120)
    with mp.workdps(60):
        F, M, P = mp.diag(f), mp.matrix(A.tolist()), mp.eye(3)
        for _ in range(40):
            P = ((F * P * F + mp.eye(3) - F * F) ** -1 + M.T * M / model.noise_var) ** -1
        expected = [float(P[i, i]) for i in range(3)]
    for same in model, model.replace(matrix=np.tile(A, (40, 1, 1))):
        for assumed in None, same:
            found = sbl.predict(same, steps=40, assumed=assumed).per_component
            assert found == pytest.approx(expected, rel=1e-5 if 1 in f else 1e-6, abs=0)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("kind", ["constant", "record"])
@pytest.mark.parametrize("process", ["ar", "jakes", "shifted"])
@pytest.mark.parametrize("lag", [-2, 0, 3])
def test_mismatch(field, kind, process, lag):
    model, A = case(field, kind)
    believed = model.replace(
        prior=priors.Gaussian([2, 0, 0.5]), correlation=model.correlation[::-1], noise_var=0.05
    )
    if process == "jakes":
        model = model.replace(correlation=sbl.Jakes(0.06))
    elif process == "shifted":
        turn = 0.3j if field == "complex" else 0
        model = model.replace(
            correlation=sbl.Autocorrelation(lambda k: np.exp(turn * k - (k / 5) ** 2))
        )
    for steps in (8, 60) if kind == "record" else (8, None):
        found = sbl.predict(model, assumed=believed, steps=steps, lag=lag)
        assert found.per_component == pytest.approx(
            stacked.errors(model, A, steps or 60, lag, believed), rel=1e-7
        )
        assert found.reported_mse == pytest.approx(
            stacked.errors(believed, A, steps or 60, lag).mean(), rel=1e-9
        )
    if process != "ar" and kind == "constant":
        best = sbl.predict(model, "bayesian-crb", steps=8, lag=lag).per_component
        assert best == pytest.approx(stacked.errors(model, A, 8, lag), rel=1e-9)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("kind", ["constant", "record"])
@pytest.mark.parametrize("lag", [-1, 0, 2])
def test_diagonal_filter_against_its_impulse_responses(field, kind, lag):
    (model, A), steps = case(field, kind, steps=7), 6
    length, row = steps + max(-lag, 0), steps - lag - 1
    told = {"prior": model.prior, "correlation": model.correlation, "noise_var": 0.2, "lag": lag}
    used = A if A.ndim == 2 else A[:length]
    runs = [
        track(used, y.reshape(length, 2), "diagonal-kalman", **told) for y in np.eye(2 * length)
    ]
    W = np.array([run.mean[row] for run in runs]).T
    bias = W @ stacked.design(A, length, length) - np.eye(3 * length)[3 * row : 3 * row + 3]
    actual = bias @ stacked.signal_covariance(model, length) @ bias.conj().T + 0.2 * W @ W.conj().T
    found = sbl.predict(model, "diagonal-kalman", steps=steps, lag=lag)
    assert found.per_component == pytest.approx(actual.diagonal().real, rel=1e-10)
    assert found.reported_mse == pytest.approx(runs[0].variance[row].mean(), rel=1e-10)


@pytest.mark.parametrize("lag", [-1, 0, 2, None])
def test_diagonal_steady_state_is_a_long_record(lag):
    model, _ = case("complex")
    steady = sbl.predict(model, "diagonal-kalman", lag=lag)
    long = sbl.predict(model, "diagonal-kalman", steps=120, lag=60 if lag is None else lag)
    assert (steady.mse, steady.reported_mse) == pytest.approx((long.mse, long.reported_mse))


def test_weights_that_do_not_fit_in_memory(monkeypatch):
    model = case("real")[0].replace(correlation=sbl.Jakes(0.05))
    expected = sbl.predict(model, lag=-2).mse
    monkeypatch.setattr("sbltheory.dynamic.mismatch._HELD_ENTRIES", 30)
    assert sbl.predict(model, lag=-2).mse == pytest.approx(expected, rel=1e-12)


def test_oracle_averages_over_supports():
    model, A = case("real")
    sparse = model.replace(prior=priors.Sparse(2))
    expected = np.mean(
        [stacked.errors(model.replace(prior=priors.Gaussian(1 - e)), A, 5, 1) for e in np.eye(3)],
        axis=0,
    )
    assert sbl.predict(sparse, steps=5, lag=1).per_component == pytest.approx(expected)


def iid(prior, n, m, f, share, field="real"):
    return sbl.DynamicModel(
        prior,
        matrices.IID(n, m),
        correlation=f,
        noise_var=0.01,
        matrix_correlation=share,
        field=field,
    )


@pytest.mark.parametrize(
    ("share", "method", "lag", "expected"),
    [
        (0, "kalman", 0, 0.0837),
        (0, "kalman", 10, 0.0453),
        (1, "kalman", 0, 0.5043),
        (1, "kalman", 10, 0.5039),
        (0, "diagonal-kalman", 0, 0.0971),
    ],
)
def test_large_system_reference_figures(share, method, lag, expected):
    model = iid(priors.Gaussian(1), 100, 200, 0.95, share)
    assert sbl.predict(model, method, steps=20, lag=lag).mse == pytest.approx(expected, abs=6e-5)


@pytest.mark.parametrize(
    ("share", "method", "steps", "lag"),
    [
        (0, "kalman", None, 0),
        (0, "kalman", None, None),
        (0, "diagonal-kalman", None, 2),
        (0.8, "kalman", 8, -1),
        (0.8, "kalman", None, 1),
        (1, "kalman", None, 0),
        (1, "kalman", 8, None),
    ],
)
def test_large_system_matches_sampled_matrices(share, method, steps, lag):
    f = np.tile([0.8, 0.6j], 36)
    model = iid(priors.Gaussian(np.linspace(1, 2, 72)), 36, 72, f, share, "complex")
    limit = sbl.predict(model, method, steps=steps, lag=lag)
    sampled = sbl.predict(model, method, steps=steps, lag=lag, samples=4)
    assert (limit.kind, sampled.kind) == ("heuristic", "average")
    assert limit.mse == pytest.approx(sampled.mse, rel=0.02)
    assert limit.reported_mse == pytest.approx(sampled.reported_mse, rel=0.02)


@pytest.mark.parametrize("family", [matrices.IID, matrices.RowOrthogonal])
def test_sparse_limit_for_a_constant_family(family):
    model = sbl.DynamicModel(priors.Sparse(40), family(80, 160), correlation=0.95, snr_db=0)
    limit, sampled = sbl.predict(model, lag=1), sbl.predict(model, lag=1, samples=16)
    assert (limit.kind, limit.mse) == ("limit", pytest.approx(sampled.mse, rel=0.02))


def test_white_signals_are_static():
    model = iid(priors.Gaussian(np.linspace(1, 2, 200)), 100, 200, 0.0, 1)
    for share in 0, 0.5, 1:
        found = sbl.curve(
            model.replace(matrix_correlation=share), ["kalman", "lmmse"], snr_db=[0, 40]
        )
        assert found.mse[:2].to_numpy() == pytest.approx(found.mse[2:].to_numpy(), rel=1e-7)


def test_a_grid_equals_its_points():
    model, _ = case("real")
    table = sbl.curve(
        model, snr_db=[0, 20], steps=[4, None], lag=[-1, 2, None], correlation=[0.5, 0.9]
    )
    for row in table.itertuples():
        point = model.replace(snr_db=row.snr_db, correlation=row.correlation)
        assert row.mse == pytest.approx(sbl.predict(point, steps=row.steps, lag=row.lag).mse)


def test_require():
    model = iid(priors.Gaussian(1), 100, 200, 0.95, 0)
    n = sbl.require(model, nmse_db=-12, steps=10, lag=1)
    assert list(sbl.curve(model, n=[n - 1, n], steps=10, lag=1).nmse_db <= -12) == [False, True]
    snr_db = sbl.require(model, nmse_db=-9, solve_for="snr_db")
    assert sbl.predict(model.replace(snr_db=snr_db)).nmse_db == pytest.approx(-9, abs=1e-3)
    with pytest.raises(ValueError, match="no snr_db"):
        sbl.require(model, nmse_db=-30, solve_for="snr_db")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: sbl.predict(d, steps=3, lag=3), "lag must be below"),
        (lambda d: sbl.predict(d, steps=0), "steps must be"),
        (lambda d: sbl.predict(d, lag=0.5), "lag must be"),
        (lambda d: sbl.predict(d, lag=[1, 2]), "lag must be"),
        (lambda d: sbl.predict(d, "oracle-crb"), "one measurement"),
        (lambda d: sbl.predict(d, "lmmse", lag=-1), "forecast"),
        (lambda d: sbl.predict(d, assumed=d.static), "DynamicModel too"),
        (lambda d: sbl.predict(d.static, "kalman"), "needs a DynamicModel"),
        (lambda d: sbl.predict(d.static, lag=1), "for a DynamicModel"),
        (lambda d: sbl.curve(d.static, correlation=[0.5]), "cannot be swept"),
        (lambda d: sbl.curve(d, snapshots=[2]), "cannot be swept"),
        (lambda d: sbl.predict(d.replace(correlation=1)), "no steady state"),
        (lambda d: sbl.predict(d.replace(noise_var=0)), "up to an SNR"),
        (lambda d: sbl.predict(d.replace(matrix=np.ones((4, 2, 3))), steps=5), "has 4 matrices"),
        (lambda d: d.replace(correlation=1.1), "at most 1"),
        (lambda d: d.replace(correlation=[0.5, 0.5]), "2 values"),
        (lambda d: d.replace(correlation=0.5j), "correlation is complex"),
        (lambda d: d.replace(matrix_correlation=0), "for a family"),
        (
            lambda d: d.replace(matrix=matrices.RowOrthogonal(2, 3), matrix_correlation=0.5),
            "0 or 1",
        ),
        (lambda d: d.replace(prior=priors.Binary()), "must be Gaussian"),
        (lambda d: sbl.Autocorrelation(lambda k: 1.0 * (k < 3)), "semi-definite"),
        (lambda d: sbl.Jakes(100), "hertz"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(case("real")[0])


@pytest.mark.parametrize("poles", [[1, -1], [1, 1j, -1, -1j]])
@pytest.mark.parametrize(("steps", "lag"), [(20, 0), (20, 9), (20, -1), (None, 0), (None, None)])
def test_mismatch_outlasts_weights_that_cancel(poles, steps, lag):
    A, f = np.ones((1, len(poles))), 0.9 * np.array(poles)
    model = sbl.DynamicModel(priors.Gaussian(1), A, correlation=f, noise_var=1)
    matched, nearly = (
        sbl.predict(model, assumed=assumed, target=A, steps=steps, lag=lag).mse
        for assumed in (None, model.replace(noise_var=1 + 1e-9))
    )
    assert nearly == pytest.approx(matched, rel=1e-8)


def test_a_long_record_is_right_after_its_recursions_settle():
    A = np.array([[1, 0.5, -1], [0.3, 1, 2]])
    model = sbl.DynamicModel(
        priors.Gaussian([1, 2, 0.5]), A, correlation=[0.3, -0.5, 0.6], noise_var=0.1
    )
    history = sbl.predict(model, steps=100, lag=None).history
    for step in 1, 2, 50, 99, 100:
        expected = stacked.errors(model, np.broadcast_to(A, (100, 2, 3)), 100, 100 - step).mean()
        assert history[step - 1] == pytest.approx(expected, rel=1e-11)
