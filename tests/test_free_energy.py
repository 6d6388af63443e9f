"""Free energies against densities, closed forms and the inequalities that they must obey."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from sbltheory import AssumptionError, Model, matrices, priors
from sbltheory.free_energy import bethe, exact, mean_field
from tests.oracles import exponential_covariance, gaussian_matrix

UNIT = priors.Gaussian(1)


def test_exact_is_minus_the_log_density_and_its_mean_is_the_entropy():
    rng = np.random.default_rng(0)
    A, y = gaussian_matrix(rng, 4, 6), rng.standard_normal((4, 3))
    P, R = exponential_covariance(0.7, 6), 0.3 * exponential_covariance(0.4, 4)
    model = Model(priors.Gaussian(covariance=P), A, noise_cov=R, snapshots=3)
    law = multivariate_normal(cov=A @ P @ A.T + R)
    assert exact(model, y) == pytest.approx(-law.logpdf(y.T).sum())
    assert exact(model) == pytest.approx(3 * law.entropy())


@pytest.mark.parametrize(("field", "factor"), [("real", 1), ("complex", 2)])
@pytest.mark.parametrize("unit", [1, 1e-12])
def test_one_loop_puts_bethe_on_either_side(field, factor, unit):
    loop = 2 * np.log((1 + np.sqrt(5)) / 2)
    for sign, determinant in [(-1, 9), (1, 5)]:
        model = Model(UNIT, unit * np.array([[1, 1], [1, sign]]), noise_var=unit**2, field=field)
        gaps = np.array([bethe(model), mean_field(model)]) - exact(model)
        expected = np.array([loop, np.log(3)]) - np.log(determinant) / 2
        np.testing.assert_allclose(gaps, factor * expected, atol=1e-11)


@pytest.mark.parametrize("graph", ["measurement", "pairwise"])
@pytest.mark.parametrize("noise", [1e-6, 1, 1e6])
def test_bethe_is_exact_on_a_chain(graph, noise):
    A, y = np.eye(4, 5) + 0.7j * np.eye(4, 5, 1), np.arange(4) + 1j
    model = Model(priors.Gaussian([1, 2, 3, 0, 5]), A, noise_cov=noise * np.arange(1, 5))
    assert bethe(model, y, graph=graph) == pytest.approx(exact(model, y), rel=1e-9)


def test_mean_field_lies_above_both():
    rng = np.random.default_rng(1)
    for _ in range(40):
        A = gaussian_matrix(rng, *rng.integers(1, 6, 2), "complex")
        model = Model(UNIT, A, noise_var=10 ** rng.uniform(-2, 1))
        assert mean_field(model) >= max(exact(model), bethe(model)) - 1e-12


def test_what_has_no_value_is_refused():
    with pytest.raises(AssumptionError, match="no fixed point"):
        bethe(Model(priors.Gaussian(1.5), [[1, 1, 1]], noise_var=1), graph="pairwise")
    with pytest.raises(AssumptionError, match="not a family"):
        exact(Model(UNIT, matrices.IID(2, 3), noise_var=1))
    with pytest.raises(AssumptionError, match="Gaussian prior"):
        exact(Model(priors.Sparse(1), np.eye(2), noise_var=1))
    with pytest.raises(AssumptionError, match="full covariance"):
        mean_field(Model(UNIT, np.eye(2), noise_cov=[[2, 1], [1, 2]]))
    with pytest.raises(ValueError, match="y is complex"):
        exact(Model(UNIT, np.eye(2), noise_var=1), [1j, 0])
    with pytest.raises(ValueError, match="2 rows"):
        exact(Model(UNIT, np.eye(2), noise_var=1), [1, 2, 3])
