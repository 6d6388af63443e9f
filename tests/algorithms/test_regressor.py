import pickle
import subprocess
import sys

import numpy as np
import pytest

from sbltheory import algorithms

estimator_checks = pytest.importorskip("sklearn.utils.estimator_checks")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_checks():
    results = estimator_checks.check_estimator(algorithms.SBLRegressor())
    assert sum(result["status"] == "passed" for result in results) > 40


def test_scikit_learn_is_needed_only_on_use():
    script = """
import sys
sys.modules["sklearn"] = None
from sbltheory.algorithms import *
solve([[1.0]], [1.0])
from sbltheory.algorithms import SBLRegressor
"""
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "SBLRegressor needs scikit-learn" in errors.splitlines()[-1]


@pytest.mark.parametrize(("n", "m", "correlation"), [(100, 200, 0), (60, 10, 0.95)])
def test_predictive_intervals_cover_new_targets(n, m, correlation):
    rng, scores = np.random.default_rng(0), []
    for _ in range(8):
        X = 3 + rng.standard_normal((n + 200, m)) * np.sqrt(1 - correlation)
        X += np.sqrt(correlation) * rng.standard_normal((n + 200, 1))
        y = 7 + X[:, :10] @ rng.standard_normal(10) + 0.3 * rng.standard_normal(len(X))
        mean, std = algorithms.SBLRegressor().fit(X[:n], y[:n]).predict(X[n:], return_std=True)
        scores.append((y[n:] - mean) / std)
    assert 0.9 < np.mean(np.abs(scores) < 1.96) < 0.98


def test_prediction_equals_the_dense_posterior_with_a_flat_intercept():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.standard_normal((30, 3)) + 5, np.full(30, 0.1)])
    y, new = X @ [1, -2, 3, 0] + 4 + 0.1 * rng.standard_normal(30), rng.standard_normal((5, 4))
    model = algorithms.SBLRegressor("fast-sbl", noise_var=0.01).fit(X, y)
    assert model.coef_[3] == 0
    seen, asked = (np.column_stack([v[:, :3], np.ones(len(v))]) for v in (X, new))
    precisions = [*1 / model.estimate_.prior_variances[:3], 0]
    covariance = np.linalg.inv(seen.T @ seen / 0.01 + np.diag(precisions))
    mean, std = pickle.loads(pickle.dumps(model)).predict(new, return_std=True)
    np.testing.assert_allclose(mean, asked @ covariance @ seen.T @ y / 0.01)
    np.testing.assert_allclose(std**2, np.diag(asked @ covariance @ asked.T) + 0.01)
