import mpmath
import numpy as np
import pytest
from scipy.optimize import minimize

from algorithms.tracking import StateSpace, fit_state_space, kalman, state_space_information
from sbltheory import bounds
from sbltheory.errors import ConvergenceWarning
from sbltheory.fields import normal
from tests.algorithms.tracking.dense import conditioned, joint, log_likelihood

T, N, M = 7, 2, 3


def parts(field, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)

    def gram(*shape):
        root = normal(rng, shape, field)
        return root @ root.conj().swapaxes(-1, -2)

    Y = normal(rng, (T, N), field)
    Y[1, 0] = Y[4] = np.nan
    return Y, {
        "transition": 0.6 * normal(rng, (T - 1, M, M), field),
        "process_cov": gram(T - 1, M, 2),
        "observation": normal(rng, (T, N, M), field),
        "noise_cov": noise * gram(T, N, 4),
        "initial_mean": normal(rng, (M,), field),
        "initial_cov": gram(M, M),
        "drift": normal(rng, (T - 1, M), field),
        "offset": normal(rng, (N,), field),
    }


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("lag", [-2, 0, 2, None])
@pytest.mark.parametrize("noise", [1, 1e-9])
def test_time_varying_model_conditions_the_joint_law(field, lag, noise):
    Y, given = parts(field, noise=noise)
    found, law = kalman(StateSpace(**given), Y, lag=lag, covariances=True), joint(*given.values())
    actual = found.mean, found.covariance, found.lag_one_covariance
    for ours, expected in zip(actual, conditioned(law, Y, lag), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-7)
    np.testing.assert_allclose(found.variance, found.covariance.diagonal(0, 1, 2), atol=1e-12)
    assert found.log_evidence == pytest.approx(log_likelihood(law, Y, field))


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("lag", [0, 1, None])
def test_diffuse_prior_is_the_limit_of_a_wide_one(field, lag):
    Y, given = parts(field)
    exact, wide = (
        kalman(StateSpace(**given | {"initial_cov": [v, 2, v]}), Y, lag=lag, covariances=True)
        for v in (np.inf, 1e16)
    )
    for name in ("mean", "covariance", "lag_one_covariance"):
        np.testing.assert_allclose(getattr(exact, name), getattr(wide, name), atol=1e-6)
    kappa = {"real": 0.5, "complex": 1}[field]
    assert exact.log_evidence == pytest.approx(
        wide.log_evidence + 2 * kappa * np.log(1e16 * np.pi / kappa)
    )


def line(noise_cov=1, process_cov=0, initial_cov=np.inf):
    return StateSpace(
        transition=[[1, 1], [0, 1]],
        process_cov=process_cov,
        observation=[1, 0],
        noise_cov=noise_cov,
        initial_cov=initial_cov,
    )


def test_diffuse_line_is_least_squares_and_unknown_until_fixed():
    y = np.array([1.0, 3, 4, 8])
    filtered = kalman(line(), y)
    np.testing.assert_allclose(filtered.variance[:2], [[1, np.inf], [1, 2]])
    np.testing.assert_allclose(filtered.mean[:2], [[1, 0], [3, 2]], atol=1e-12)
    np.testing.assert_allclose(
        kalman(line(), y, lag=None).mean[0], np.polyfit(range(4), y, 1)[::-1]
    )
    assert np.isinf(kalman(line(), y, lag=-1).variance[:2]).all()


@pytest.mark.parametrize("prior", [1e2, 1e4, 1e5, 1e8, 1e16])
def test_smoothed_variances_keep_their_digits_under_a_wide_prior(prior):
    with mpmath.workdps(60):
        design = mpmath.matrix([[1, t] for t in range(40)])
        exact = (design.T * design + mpmath.eye(2) / prior) ** -1
    found = kalman(line(initial_cov=prior), np.zeros(40), lag=None)
    np.testing.assert_allclose(found.variance[0], [float(exact[i, i]) for i in (0, 1)], rtol=1e-8)


def test_small_cases():
    still = {"transition": 1, "process_cov": 0.5, "noise_cov": 1}
    found = kalman(StateSpace(observation=[1, 0], initial_cov=1.5, **still), [1, 2], lag=None)
    np.testing.assert_allclose(found.mean, [[1, 0], [4 / 3, 0]])
    found = kalman(StateSpace(observation=[[1], [1]], initial_cov=1, **still), [[2, np.nan]])
    assert (found.mean.item(), found.variance.item()) == pytest.approx((1, 0.5))
    exact = StateSpace(observation=[[1], [2]], initial_cov=1, **still | {"noise_cov": 0})
    found = kalman(exact, [[3, 6], [1, 2]], lag=None)
    np.testing.assert_allclose(
        [found.mean[:, 0], found.variance[:, 0]], [[3, 1], [0, 0]], atol=1e-14
    )
    assert np.isnan(found.log_evidence)


@pytest.mark.parametrize("field", ["real", "complex"])
def test_information_is_that_of_the_stacked_data(field):
    (Y, base), (_, other) = parts(field), parts(field, seed=1)

    def arrays(theta):
        weights = np.exp(np.cos(np.arange(24).reshape(8, 3) ** 2) @ theta)
        return {name: base[name] + w * other[name] for name, w in zip(base, weights, strict=True)}

    theta, used = [0.1, -0.2, 0.3], ~np.isnan(Y.ravel())
    keep = np.real if field == "real" else np.asarray
    expected = bounds.gaussian_information(
        theta,
        lambda t: keep(joint(*arrays(t).values())[2][used]),
        lambda t: keep(joint(*arrays(t).values())[3][np.ix_(used, used)]),
    )
    found = state_space_information(lambda t: StateSpace(**arrays(t)), theta, missing=np.isnan(Y))
    np.testing.assert_allclose(found.matrix, expected.matrix, rtol=1e-7)


def test_information_of_a_long_autoregression():
    def build(theta):
        f, q = theta
        return StateSpace(transition=f, process_cov=q, observation=1, noise_cov=0, initial_cov=1)

    found = state_space_information(build, {"f": 0.6, "q": 0.64}, steps=101)
    np.testing.assert_allclose(found.crb(), [0.64 / 100, 2 * 0.64**2 / 100], rtol=1e-9)


def test_information_sees_what_cannot_be_identified():
    def build(theta):
        return StateSpace(
            transition=0,
            process_cov=theta[0],
            observation=1,
            noise_cov=theta[1],
            initial_cov=theta[0],
        )

    assert state_space_information(build, [1, 2], steps=20).nullity == 1


def test_diffuse_states_cost_degrees_of_freedom():
    y = np.array([1.0, 3, 4, 8, 9, 9, 14]) + 1e6
    fit = fit_state_space(lambda theta: line(theta[0]), y, 1.0)
    unbiased = np.polyfit(range(7), y, 1, full=True)[1][0] / 5
    assert fit.theta[0] == pytest.approx(unbiased, rel=1e-4)
    assert fit.information.crb()[0] == pytest.approx(2 * unbiased**2 / 5, rel=1e-4)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_fit_finds_the_maximum_in_any_units(unit):
    rng = np.random.default_rng(0)
    y = rng.standard_normal(40).cumsum().cumsum() + 2 * rng.standard_normal(40)
    wide = {"initial_cov": 10 * unit**2}
    fit = fit_state_space(lambda t: line(t[0], [0, t[1]], **wide), unit * y, [50 * unit**2] * 2)

    def cost(theta):
        F, H = [np.array([[1, 1], [0, 1]])] * 39, [np.array([[1, 0]])] * 40
        law = joint(F, [np.diag([0, theta[1]])] * 39, H, [theta[0]] * 40, [0, 0], 10 * np.eye(2))
        return -log_likelihood(law, y, "real")

    best = minimize(lambda t: cost(np.exp(t)), [1, 0], options={"gtol": 1e-3, "eps": 1e-6})
    assert fit.status == "converged"
    np.testing.assert_allclose(fit.theta / unit**2, np.exp(best.x), rtol=2e-3)


def test_fit_says_when_the_maximum_is_at_an_edge():
    y = np.arange(12) + (-1.0) ** np.arange(12)
    with pytest.warns(ConvergenceWarning, match="edge"):
        fit = fit_state_space(lambda t: line(t[0], [0, t[1]], 100), y, [1, 1], max_iter=15)
    assert 0 <= fit.theta[1] < 1e-5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transition": np.ones((T, M, M))}, "T − 1 moves"),
        ({"process_cov": -1}, "process_cov must not be negative"),
        ({"noise_cov": [[1, 2], [2, 1]]}, "noise_cov must be positive semi-definite"),
        ({"noise_cov": np.eye(3)}, "asks for size 2"),
        ({"initial_cov": np.full((M, M), np.inf)}, "only on its diagonal"),
        ({"drift": np.nan}, "drift must be finite"),
    ],
)
def test_bad_models_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        StateSpace(**parts("real")[1] | change)


def test_a_long_diffuse_trend_is_the_model_of_its_second_differences():
    steps, rng = 120, np.random.default_rng(0)
    y = 0.2 * rng.standard_normal(steps).cumsum().cumsum() + rng.standard_normal(steps)
    D = np.diff(np.eye(steps), 2, axis=0)
    slopes = np.array([np.eye(steps - 2), D @ D.T])
    fit = fit_state_space(lambda t: line(t[1], [0, t[0]]), y, [1, 5], tol=1e-6)
    inverse = np.linalg.inv(np.tensordot(fit.theta, slopes, 1))
    weighted, products = inverse @ D @ y, inverse @ slopes
    np.testing.assert_allclose(slopes @ weighted @ weighted, products.trace(0, 1, 2), rtol=1e-5)
    expected = np.einsum("aij,bji->ab", products, products) / 2
    np.testing.assert_allclose(fit.information.matrix, expected, rtol=1e-5)
