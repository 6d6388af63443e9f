import numpy as np
import pytest

from algorithms.tracking import StateSpace, kalman, track
from algorithms.tracking.autoregression import Dynamics, stages_of
from algorithms.tracking.exact import banded, diagonal_motion
from algorithms.tracking.exact.moments import _empty, _smooth, log_density
from algorithms.tracking.exact.smoother import Pass
from algorithms.tracking.exact.steps import RootStep
from sbltheory.fields import normal
from sbltheory.priors import Gaussian
from tests.algorithms.tracking.dense import ar_joint, draw, log_likelihood


@pytest.mark.parametrize("kind", ["real", "complex", "complex with real poles"])
@pytest.mark.parametrize("matrix", ["constant", "fresh", "gaps"])
@pytest.mark.parametrize(("block", "few"), [(1, 0), (2**15, 0), (2**15, 12)])
def test_it_conditions_the_joint_law(kind, matrix, block, few, monkeypatch):
    monkeypatch.setattr(banded, "MAX_STATES", few)
    monkeypatch.setattr(diagonal_motion, "_BLOCK", block)
    monkeypatch.setattr(diagonal_motion, "_BUDGET", block**2)
    rng, field = np.random.default_rng(3), kind.split()[0]
    for T, n, m, most in [
        *[(T, 2, 3, 0.6) for T in (1, 2, 3, 18, 19, 34, 35, 50, 91)],
        (40, 1, 1, 0.9),
        (40, 4, 2, 1),
        (40, 1, 4, 0),
    ]:
        f = np.linspace(most, -most / 2, m) * np.exp(1j * rng.random(m) if kind == "complex" else 0)
        A, p = normal(rng, (T, n, m) if matrix == "fresh" else (n, m), field), 0.5 + rng.random(m)
        Y = draw(rng, A, T, f * (1 - 1e-15), p, 0.2, field)[1]
        if matrix == "gaps":
            Y[rng.random(Y.shape) < 0.3] = np.nan
        dynamics, used = Dynamics.stationary(f, p, 0.2), ~np.isnan(Y.ravel())
        found = diagonal_motion.smooth(*dynamics, A, Y)
        _, K, _, C, cross = law = ar_joint(A, T, f, p, 0.2)
        gain = cross[:, used] @ np.linalg.inv(C[np.ix_(used, used)])
        variance = K.diagonal() - np.vecdot(cross[:, used], gain)
        np.testing.assert_allclose(found.mean.ravel(), gain @ Y.ravel()[used], atol=1e-10)
        np.testing.assert_allclose(found.variance.ravel(), variance, rtol=1e-9)
        evidence = log_density(found.whites, found.log_dets, field)
        assert evidence == pytest.approx(log_likelihood(law, Y, field))


@pytest.mark.parametrize("f", [0.5, 0.99, 0.999999, 1])
@pytest.mark.parametrize("noise", [1, 1e-3, 3e-5, 1e-8])
@pytest.mark.parametrize("shape", [(2, 4), (5, 3), (150, 2, 4)])
def test_it_keeps_its_digits_or_gives_way(f, noise, shape):
    rng, m = np.random.default_rng(0), shape[-1]
    units = np.logspace(-6, 6, m)
    A, f, p = rng.standard_normal(shape) / units, np.full(m, f) ** np.arange(1, m + 1), units**2
    Y = draw(rng, A, 150, f, p, noise)[1]
    found = track(A, Y, "kalman", lag=None, prior=Gaussian(p), correlation=f, noise_var=noise)
    start = np.zeros((m, 1))
    careful = _empty(150, start, False)
    _smooth(careful, Pass(stages_of(Dynamics.stationary(f, p, noise), A, Y), start, RootStep), 0)
    np.testing.assert_allclose(found.variance, careful.variance, rtol=1e-7)
    assert (abs(found.mean - careful.mean[..., 0]) < 1e-6 * np.sqrt(careful.variance)).all()


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize("first", [[3, 0, 1, 0], [1e5, 0, 1, 1e-9], [0, 0, 0, 0]])
def test_a_diagonal_state_space_agrees_with_the_plain_smoother(field, gap, first):
    rng = np.random.default_rng(0)
    model = StateSpace(
        transition=np.diag([0.6, 0.5, -0.3, 1]),
        process_cov=[1, 0, 2, 0.1],
        observation=normal(rng, (3, 4), field),
        noise_cov=[0.5, 2, 1],
        offset=[1, 2, 3],
        initial_cov=first,
    )
    Y = normal(rng, (150, 3), field)
    Y[7, 1] = np.nan if gap else 0
    quick, plain = (kalman(model, Y, lag=None, covariances=asked) for asked in (False, True))
    np.testing.assert_allclose(quick.mean, plain.mean, atol=1e-8)
    np.testing.assert_allclose(quick.variance, plain.variance, rtol=1e-8)
    assert quick.log_evidence == pytest.approx(plain.log_evidence, rel=1e-10)
