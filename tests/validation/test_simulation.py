import dataclasses
import os

import numpy as np
import pandas as pd
import pytest

import sbltheory as sbl
from sbltheory import matrices, priors
from sbltheory.validation import check, model_claims, on_cluster, run_trials, simulate, validate
from tests.oracles import dft_rows, exponential_covariance, gaussian_matrix, rotated_matrix

SPARSE = priors.Sparse(30, np.geomspace(1, 0.1, 300))
RNG = np.random.default_rng(0)
OWN = rotated_matrix(RNG, 150, 300, 10)
COLOURED = 1e-3 * exponential_covariance(0.7, 150)
CORRELATED = priors.Gaussian(covariance=exponential_covariance(0.8, 300))
SETTINGS = {
    "iid": (
        sbl.Model(SPARSE, matrices.IID(150, 300), snr_db=20),
        {"methods": ["amp", "oracle", "lmmse"]},
    ),
    "third iteration": (
        sbl.Model(priors.Sparse(120), matrices.IID(150, 300), noise_cov=30 * COLOURED),
        {"methods": ["amp", "vamp"], "iterations": 3},
    ),
    "correlated prior": (
        sbl.Model(CORRELATED, matrices.IID(150, 300), snr_db=20),
        {"iterations": 2, "target": OWN},
    ),
    "snapshots": (sbl.Model(SPARSE, OWN, snr_db=10, snapshots=3), {}),
    "partial DFT": (sbl.Model(SPARSE, matrices.PartialDFT(150, 300), snr_db=20), {}),
    "own, coloured": (
        sbl.Model(SPARSE, OWN, noise_cov=COLOURED / 20),
        {"methods": ["vamp", "oracle", "lmmse"]},
    ),
    "target is the matrix": (sbl.Model(priors.Sparse(60), OWN, snr_db=25), {"target": OWN}),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_theory_agrees_with_simulation(name):
    model, options = SETTINGS[name]
    table = simulate(model, trials=60, workers=1, **options)
    assert (
        abs(table.simulated_mse - table.mse) < 3.5 * table.simulated_stderr + 0.05 * table.mse
    ).all()
    assert (table.simulated_stderr < 0.08 * table.mse).all()
    assert (table.failures <= 3).all()


def test_results_depend_on_the_seed_and_not_on_the_workers():
    model = sbl.Model(priors.Sparse(5), matrices.IID(40, 60), snr_db=20)
    one, two, other = (
        simulate(model, trials=6, n=[30, 50], workers=workers, seed=seed)
        for workers, seed in [(1, 0), (2, 0), (1, 1)]
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert (one.simulated_mse != other.simulated_mse).all()


def test_own_functions_have_no_theory_and_their_failures_stay_in_the_mean():
    model = sbl.Model(priors.Gaussian(1), gaussian_matrix(RNG, 20, 5), noise_var=0.1)
    methods = {
        "least squares": lambda A, y: np.linalg.lstsq(A, y)[0],
        "broken": lambda A, y: np.full(5, np.nan),
        "best": "lmmse",
    }
    table = simulate(model, methods, trials=400).set_index("method")
    assert table.kind.tolist() == ["none", "none", "exact"]
    assert table.failures.tolist() == [0, 400, 0]
    A = model.matrix.array
    expected = [0.1 * np.trace(np.linalg.inv(A.T @ A)) / 5, 1, table.mse["best"]]
    assert (abs(table.simulated_mse - expected) < 3.5 * table.simulated_stderr).all()
    with pytest.raises(ValueError, match=r"returned shape \(20,\)"):
        simulate(model, {"wrong": lambda A, y: y})


def test_a_refused_matrix_is_still_simulated():
    model = sbl.Model(priors.Sparse(3), dft_rows(np.arange(16), 32), snr_db=20)
    row = simulate(model, "vamp", trials=3).iloc[0]
    assert row.kind == "none"
    assert np.isnan(row.mse)
    assert row.simulated_mse > 0


def test_a_dask_cluster_does_the_work_and_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    model = sbl.Model(priors.Sparse(5), matrices.IID(40, 60), snr_db=20)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster:
        table = simulate(model, trials=9, cluster=cluster.scheduler_address)
        with on_cluster(cluster):
            workers = set(run_trials(lambda rng: os.getpid(), 9)[1:])
    pd.testing.assert_frame_equal(table, simulate(model, trials=9, workers=1), check_exact=True)
    assert os.getpid() not in workers


def test_claims_about_an_own_model_can_fail():
    model = sbl.Model(priors.Sparse(12), gaussian_matrix(RNG, 80, 120), snr_db=0)
    claims = model_claims(model, ["lmmse", "oracle"], snr_db=[0, 20])
    assert validate(claims, quick=True, workers=1).passed
    swapped = dataclasses.replace(claims[0], simulation=claims[1].simulation)
    assert check(swapped, quick=True).verdict == "refuted"


@pytest.mark.parametrize(
    ("trials", "points", "message"), [(10**6, 100, "split the sweep"), (2 * 10**7, 1, "at most")]
)
def test_too_many_trials_are_refused_at_once(trials, points, message):
    model = sbl.Model(priors.Gaussian(1), matrices.IID(2, 3), snr_db=0)
    with pytest.raises(ValueError, match=message):
        simulate(model, trials=trials, snr_db=range(points))
