import numpy as np
import pytest

from sbltheory import priors
from sbltheory.errors import AssumptionError, ConvergenceError
from sbltheory.state_evolution.memory import converged
from sbltheory.state_evolution.memory.eigenvalues import compressed, marchenko_pastur
from sbltheory.state_evolution.memory.evolution import Setting, evolve
from sbltheory.state_evolution.memory.population import Source
from sbltheory.state_evolution.memory.profile import Profile
from sbltheory.state_evolution.memory.rules import MacKay
from sbltheory.state_evolution.memory.sampling import Runs
from sbltheory.state_evolution.memory.stationary import stationary_point

FLAT = Profile(np.array(1.0), np.array(0.1))


@pytest.mark.parametrize("ratio", [0.01, 0.5, 0.999, 1, 4, 1000])
@pytest.mark.parametrize("noise", [1e-6, 0.1, 100])
def test_marchenko_pastur_rule_solves_its_quadratic(ratio, noise):
    nodes, weights = marchenko_pastur(ratio).with_zeros()
    error = weights @ (noise / (nodes + noise))
    w = noise + error / ratio
    assert error == pytest.approx(w / (1 + w), rel=1e-4)


@pytest.mark.parametrize("values", [np.geomspace(1e-9, 5, 3000), np.full(50, 2.0), [0, 1, 1, 2.5]])
def test_compressed_spectrum_keeps_its_resolvent(values):
    values = np.array(values, float)
    rule = compressed(values, 4000, 5000)
    assert (rule.weights > 0).all()
    for shift in 1e-10, 1e-3, 10:
        exact = np.sum(values / (values + shift)) / 5000
        assert rule.weights @ (rule.nodes / (rule.nodes + shift)) == pytest.approx(exact, rel=1e-5)


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize(
    "prior",
    [
        priors.Sparse(3).for_size(1000),
        priors.BernoulliGaussian(0.9, np.r_[1e3, np.geomspace(1, 1e-3, 999)]),
        priors.NonNegative(0.1),
        priors.Laplace(),
        priors.Binary(),
    ],
    ids=repr,
)
def test_population_has_the_power_of_its_prior(prior, field):
    source = Source(prior, field, 1, Profile(prior.variances, np.array(1.0)))
    population = source.sample(np.random.default_rng(0), 2**13, 2)
    power = np.mean(prior.covariance.diagonal + abs(prior.mean) ** 2)
    assert population.weights.sum() == pytest.approx(1)
    assert np.sum(population.x**2 @ population.weights) == pytest.approx(power, rel=0.03)


@pytest.mark.parametrize(("field", "snapshots"), [("real", 1), ("complex", 1), ("real", 3)])
def test_stationary_equations_agree_with_the_end_of_the_curve(field, snapshots):
    source = Source(priors.BernoulliGaussian(0.2), field, snapshots, FLAT)
    setting = Setting(marchenko_pastur(2, gain=3), snapshots, 0.1, 0.15, MacKay(snapshots))
    rng = np.random.default_rng(0)
    end = evolve(setting, source.sample(rng, 2**12, 40))
    point = stationary_point(setting, source.sample(rng, 2**14, 1))
    assert point.errors[0] == pytest.approx(end.errors[-1], rel=0.02)
    assert point.reported[0] == pytest.approx(end.reported[-1], rel=0.02)


def test_stationary_equations_refuse_an_unstable_solution():
    source = Source(priors.BernoulliGaussian(0.1), "real", 1, FLAT)
    setting = Setting(marchenko_pastur(0.5), 1, 0.01, 0.01, MacKay(1))
    with pytest.raises(ConvergenceError):
        stationary_point(setting, source.sample(np.random.default_rng(0), 2**12, 1))


class KnownCurve:
    """Stands in for the sampler, with a curve given in dB."""

    def __init__(self, curve):
        self.curve = curve

    def pilot(self, length):
        errors = np.tile(10 ** (self.curve(np.arange(1.0, length + 1)) / 10), (3, 1))[..., None]
        return Runs(errors, errors, FLAT)

    def refined(self, runs, first):
        return runs


def test_a_slow_tail_is_extrapolated():
    limit = converged.converged(KnownCurve(lambda t: -20 - 25 / t), try_stationary=False)
    assert limit.mse.mean() == pytest.approx(0.01)


@pytest.mark.parametrize("curve", [lambda t: -0.02 * t, lambda t: 3 * np.log(t), np.sin])
def test_a_curve_that_does_not_settle_is_refused(curve):
    with pytest.raises(AssumptionError, match="not settled"):
        converged.converged(KnownCurve(curve), try_stationary=False)
