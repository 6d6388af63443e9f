import mpmath as mp
import numpy as np
import pytest
import sympy

from sbltheory import AssumptionError, ConvergenceError
from sbltheory.bounds import PrecisionError, gaussian_information, mismatched
from tests.bounds.direction_finding import covariance


@pytest.mark.parametrize("unit", [1, 1j])
def test_against_mpmath_derivatives_and_simulated_scores(unit):
    kappa = 0.5 if unit == 1 else 1
    true_mean = np.array([1.0, 0.4 * unit])
    true_cov = np.array([[1.5, 0.3 * unit], [0.3 * np.conj(unit), 0.7]])

    def mean(t, lib=np):
        return [t[0], unit * lib.sin(t[0] * t[1])]

    def cov(t, lib=np):
        return [[lib.exp(t[1]), 0.2 * unit * t[0]], [0.2 * unit.conjugate() * t[0], 1 + t[1] ** 2]]

    def loss(*t):
        C, d = mp.matrix(cov(t, mp)), mp.matrix(true_mean) - mp.matrix(mean(t, mp))
        ratio = C**-1 * (mp.matrix(true_cov) + d * d.H)
        return kappa * mp.re(mp.log(mp.det(C)) + ratio[0, 0] + ratio[1, 1])

    result = mismatched([0.8, 0.2], mean, cov, true_mean, true_cov, snapshots=7)
    at = tuple(result.pseudo_true)
    with mp.workdps(30):
        assert max(abs(mp.diff(loss, at, order)) for order in [(1, 0), (0, 1)]) < 1e-9
        H = np.array(
            [[mp.diff(loss, at, (2 - i - j, i + j)) for j in (0, 1)] for i in (0, 1)], float
        )
    assert result.hessian == pytest.approx(H, rel=1e-8)

    rng = np.random.default_rng(0)
    white = rng.standard_normal((2, 400_000))
    white = white if unit == 1 else (white + 1j * rng.standard_normal(white.shape)) / 2**0.5
    y = true_mean[:, None] + np.linalg.cholesky(true_cov) @ white

    def energy(t):
        r = y - np.array(mean(t))[:, None]
        return kappa * np.sum(r.conj() * np.linalg.solve(cov(t), r), 0).real

    B = np.cov([(energy(at + h) - energy(at - h)) / 2e-5 for h in 1e-5 * np.eye(2)])
    assert result.score_covariance == pytest.approx(B, abs=0.02 * B.max())
    sampled = mismatched([0.8, 0.2], mean, cov, true_mean, true_cov, samples=y)
    assert sampled.score_covariance == pytest.approx(B, rel=1e-6)
    sandwich = np.linalg.solve(H, np.linalg.solve(H, result.score_covariance).T) / 7
    assert result.mse == pytest.approx(sandwich + np.outer(result.bias, result.bias), rel=1e-7)


@pytest.mark.parametrize("noise_var", [1, 1e-6])
def test_a_right_model_gives_the_ordinary_bound(noise_var):
    theta = [0, 0.4, 1, 2, noise_var]
    result = mismatched(theta, cov=covariance)
    assert result.mse.diagonal() == pytest.approx(
        gaussian_information(theta, cov=covariance).crb(), rel=1e-5, abs=0
    )


@pytest.mark.parametrize("start", [[0.6, 0.8], [3, 1], [-1, 0]])
def test_a_curved_constraint_adds_its_curvature(start):
    result = mismatched(start, lambda t: t, true_mean=[2, 0], constraints=lambda t: t @ t - 1)
    assert result.pseudo_true == pytest.approx([1, 0], abs=1e-9)
    assert result.covariance == pytest.approx(np.diag([0, 0.25]), abs=1e-9)


def test_sympy_and_linear_constraints():
    a, b = sympy.symbols("a b")
    model = {"mean": sympy.Matrix([a * b, a * b]), "true_mean": [4, 8], "true_cov": [1, 4]}
    assert np.isinf(mismatched({a: 1, b: 2}, **model).covariance.diagonal()).all()
    result = mismatched({a: 1, b: 2}, **model, constraints=[0, 1])
    assert result.mse.diagonal() == pytest.approx([4 + 1.25 / 4, 0])


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_heavy_tails_widen_the_estimate_of_a_variance(unit):
    y = unit * np.random.default_rng(0).laplace(size=2000)
    result = mismatched([0, unit**2], lambda t: t[0], lambda t: t[1], samples=y)
    assert result.pseudo_true == pytest.approx([y.mean(), y.var()], rel=1e-9, abs=0)
    expected = np.cov([y, (y - y.mean()) ** 2])
    assert result.covariance == pytest.approx(expected, rel=1e-7, abs=0)


def test_no_interior_minimum_is_refused():
    with pytest.raises((AssumptionError, ConvergenceError)):
        mismatched([1.0], lambda t: np.sqrt(t), true_mean=-1)
    with pytest.raises((AssumptionError, ConvergenceError)):
        mismatched([1.0], lambda t: np.exp(t), true_mean=-1)


def test_a_rank_that_rounding_decided_is_refused():
    with pytest.raises(PrecisionError, match="singular to double precision"):
        mismatched([0.3, 0.3 + 1e-8, 1, 1, 0.1], cov=covariance)


def test_a_saddle_is_not_reported_as_the_pseudo_true_value():
    with pytest.raises(AssumptionError, match="saddle"):
        mismatched([0.0, 0.0], mean=lambda t: t[0] * t[1] * np.ones(2), true_mean=[4, 4])


def test_a_transposed_true_mean_is_refused():
    shape = np.arange(6.0).reshape(2, 3)
    with pytest.raises(ValueError, match="2 rows and 3 columns"):
        mismatched([1.0], mean=lambda t: t[0] * shape, true_mean=shape.T)
