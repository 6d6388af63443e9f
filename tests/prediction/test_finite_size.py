import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.validation import simulate
from tests.oracles import gaussian_matrix, rotated_matrix

FRAGILE = sbl.Model(
    priors.Sparse(8), rotated_matrix(np.random.default_rng(0), 100, 200, 1e6), snr_db=30
)


def limit_of(model):
    spectrum = matrices.Spectrum(np.linalg.svd(model.matrix.array, compute_uv=False), model.m)
    return model.replace(matrix=spectrum)


def test_failed_draws_count_on_a_matrix_of_small_effective_rank():
    row = simulate(FRAGILE, trials=80, samples=80, workers=1).iloc[0]
    assert row.kind == "average"
    assert abs(row.mse - row.simulated_mse) < 3 * np.hypot(row.stderr, row.simulated_stderr)
    assert row.mse > 10 * sbl.predict(limit_of(FRAGILE)).mse


def test_only_fragile_points_are_sampled_and_predict_agrees_with_curve():
    table = sbl.curve(FRAGILE, snr_db=[0, 30], samples=20)
    point = sbl.predict(FRAGILE, samples=20)
    assert table.kind.tolist() == ["heuristic", "average"]
    assert table.mse[0] == pytest.approx(sbl.predict(limit_of(FRAGILE).replace(snr_db=0)).mse)
    assert table.mse[1] == pytest.approx(point.mse) == point.per_component.mean()


def test_a_safe_point_runs_no_estimator(monkeypatch):
    monkeypatch.setattr("sbltheory.prediction.finite_size._run", None)
    A = gaussian_matrix(np.random.default_rng(0), 100, 200)
    table = sbl.curve(sbl.Model(priors.Sparse(20), A, snr_db=0), snr_db=range(-10, 90, 5))
    assert set(table.kind) == {"heuristic"}


def test_a_requirement_allows_for_failed_draws():
    goal = {"nmse_db": -30, "solve_for": "snr_db"}
    assert sbl.require(FRAGILE, samples=12, **goal) > sbl.require(limit_of(FRAGILE), **goal) + 2


def test_late_draws_count_in_a_steep_learning_curve():
    model = sbl.Model(priors.Sparse(10), matrices.IID(50, 100), noise_var=1e-4)
    errors = []
    for seed in range(1, 1001):
        draw = model.sample(seed)
        A, p = draw.A, np.full(100, draw.y @ draw.y / np.sum(draw.A**2))
        for _ in range(6):
            W = np.linalg.solve((A * p) @ A.T + 1e-4 * np.eye(50), A)
            mean = p * (draw.y @ W)
            p = mean * (draw.y @ W) / np.sum(A * W, axis=0)
        errors.append(np.mean((mean - draw.x) ** 2))
    prediction = sbl.predict(model, "mackay-sbl", iterations=6)
    large = model.replace(prior=priors.Sparse(10**4), matrix=matrices.IID(50_000, 100_000))
    limit = sbl.predict(large, "mackay-sbl", iterations=6)
    assert prediction.kind == "average"
    assert abs(10 * np.log10(prediction.mse / np.mean(errors))) < 2
    assert np.mean(errors) > 2 * limit.mse
