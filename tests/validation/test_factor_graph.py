import numpy as np
import pytest
from scipy import integrate, stats

import sbltheory as sbl
from sbltheory import algorithms, free_energy, priors
from sbltheory.errors import ConvergenceError
from sbltheory.fields import log_normal, normal
from validation import factor_graph as fg
from validation.claims.graphs.models import independent, measurements

both_fields = pytest.mark.parametrize("field", ["real", "complex"])


def problem(field, seed=0, shape=(3, 4)):
    rng = np.random.default_rng(seed)
    return normal(rng, shape, field), normal(rng, shape[:1], field)


@both_fields
@pytest.mark.parametrize("rule", ["bp", "mean-field"])
@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_a_loopy_graph_has_exact_means_and_the_closed_form_free_energy(field, rule, unit):
    A, y = problem(field)
    xs, factors = independent(field, 0, [unit**2] * 4)
    point = fg.fixed_point(factors + measurements(xs, A, unit * y, unit**2, rule))
    mean = np.linalg.solve(A.conj().T @ A + np.eye(4), A.conj().T @ y)
    assert point.means(xs) / unit == pytest.approx(mean, abs=1e-8)
    model = sbl.Model(priors.Gaussian(unit**2), A, noise_var=unit**2)
    closed_form = free_energy.bethe if rule == "bp" else free_energy.mean_field
    assert point.free_energy == pytest.approx(closed_form(model, unit * y), abs=1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_a_chain_with_one_prior_is_exact_in_any_order(seed):
    xs = [fg.Gaussian() for _ in range(5)]
    factors = [fg.Linear({xs[0]: 1}, 2, noise=1)]
    factors += [fg.Linear({xs[t]: -0.7, xs[t + 1]: 1}, noise=0.51) for t in range(4)]
    point = fg.fixed_point([factors[k] for k in np.random.default_rng(seed).permutation(5)])
    assert point.means(xs) == pytest.approx(2 * 0.7 ** np.arange(5))
    assert point.variances(xs) == pytest.approx(np.ones(5))
    assert point.free_energy == pytest.approx(0, abs=1e-12)


@both_fields
def test_one_ep_factor_gives_the_exact_moments_and_evidence(field):
    y, centre = normal(np.random.default_rng(1), (2,), field)
    x, label = fg.Gaussian(field), fg.Discrete(2)
    point = fg.fixed_point(
        [
            fg.Mixture(x, label, means=[0.5, centre], variances=[0, 2]),
            fg.Table([label], [0.7, 0.3]),
            fg.Linear({x: 1}, y, noise=0.4),
        ]
    )
    grid = np.arange(-8, 8, 0.1)
    grid, cell = (grid, 0.1) if field == "real" else ((grid + 1j * grid[:, None]).ravel(), 0.01)
    mass = np.r_[0.7, 0.3 * cell * np.exp(log_normal(grid - centre, 2, field))]
    grid = np.r_[0.5, grid]
    mass *= np.exp(log_normal(y - grid, 0.4, field))
    mean = mass @ grid / mass.sum()
    assert point.beliefs[x] == pytest.approx((mean, mass @ abs(grid - mean) ** 2 / mass.sum()))
    assert point.beliefs[label][0] == pytest.approx(mass[0] / mass.sum())
    assert point.free_energy == pytest.approx(-np.log(mass.sum()))


def test_the_mean_field_free_energy_is_its_defining_integral():
    x, precision = fg.Gaussian(), fg.Gamma()
    point = fg.fixed_point(
        [
            fg.Linear({x: 1}, noise=precision),
            fg.Linear({x: 2}, 1, noise=0.5),
            fg.GammaPrior(precision, shape=3, rate=2),
        ]
    )
    (mean, variance), (shape, rate) = point.beliefs[x], point.beliefs[precision]
    u, v = np.linspace(-5, 5, 201)[:, None], np.linspace(1e-9, 20, 2001)
    log_q = stats.norm.logpdf(u, mean, variance**0.5) + stats.gamma.logpdf(v, shape, scale=1 / rate)
    log_f = stats.norm.logpdf(u, 0, v**-0.5) + stats.norm.logpdf(1, 2 * u, 0.5**0.5)
    log_f += stats.gamma.logpdf(v, 3, scale=0.5)
    expected = integrate.simpson(integrate.simpson(np.exp(log_q) * (log_q - log_f), x=v), x=u[:, 0])
    assert point.free_energy == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("damping", [1, 0.5])
def test_hard_constraints(damping):
    a, b, c = bits = [fg.Discrete(2) for _ in range(3)]
    even = np.indices((2, 2, 2)).sum(axis=0) % 2 == 0
    factors = [fg.Table(bits, even), fg.Table([a], [0, 1]), fg.Table([b], [0.2, 0.8])]
    point = fg.fixed_point(factors, damping=damping)
    assert point.beliefs[c] == pytest.approx([0.8, 0.2])
    assert point.free_energy == pytest.approx(0, abs=1e-8)


def test_damping_rescues_bp_where_it_diverges():
    xs, factors = independent("real", 0, [1] * 3)
    factors += measurements(xs, np.ones((3, 3)), np.arange(3), 0.1, "bp")
    assert fg.fixed_point(factors, damping=0.5, tol=1e-8).means(xs) == pytest.approx(
        [3 / 9.1] * 3, rel=1e-5
    )
    with pytest.raises(ConvergenceError, match="did not settle in 3 sweeps"):
        fg.fixed_point(factors, max_sweeps=3)


@pytest.mark.parametrize(("method", "rule"), [("save-sbl", "mean-field"), ("bp-sbl", "bp")])
def test_what_a_fast_method_prunes_fades_in_the_whole_graph(method, rule):
    A, noise = problem("real", shape=(4, 3))
    y = 3 * A[:, 0] + 0.05 * noise
    fit = algorithms.solve(A, y, method, noise_var=0.1)
    precisions = [fg.Gamma() for _ in range(3)]
    xs, factors = independent("real", 0, precisions)
    factors += [*measurements(xs, A, y, 0.1, rule), *map(fg.GammaPrior, precisions)]
    point = fg.fixed_point(factors, tol=3e-3)
    assert (fit.prior_variances == 0).sum() == 2
    assert 1 / point.means(precisions) == pytest.approx(fit.prior_variances, rel=1e-2, abs=2e-3)


def test_a_graph_without_a_finite_positive_integral_is_refused():
    x, z, bit = fg.Gaussian(), fg.Gaussian(), fg.Discrete(2)
    for factors in (
        [fg.Linear({x: 1, z: 0.3}, 1, noise=1)],
        [fg.Table([bit], [0, 1]), fg.Table([bit], [1, 0])],
        [fg.GammaPrior(fg.Gamma())],
        [*(fg.Linear({v: 1}, noise=1) for v in (x, z)), fg.Linear({x: 1, z: 1}, noise=1e-14)],
    ):
        with pytest.raises(ValueError, match="cannot be normalised"):
            fg.fixed_point(factors)


X, BIT = fg.Gaussian(), fg.Discrete(2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: fg.Linear({X: 1j}, noise=1), "must be real"),
        (lambda: fg.Linear({X: 1}, np.nan, noise=1), "y must be finite"),
        (lambda: fg.Linear({X: 1}, noise=0), "noise must"),
        (lambda: fg.Linear({X: X}, noise=1), "only once"),
        (lambda: fg.Linear({BIT: 1}, noise=1), "only Gaussian"),
        (lambda: fg.Linear({X: 1, fg.Gaussian("complex"): 1}, noise=1), "all real or all"),
        (lambda: fg.Linear({X: 1}, noise=1, rule="ep"), "rule must be"),
        (lambda: fg.Table([BIT], [1, 2, 3]), "has shape"),
        (lambda: fg.Table([BIT], [1, -1]), "negative"),
        (lambda: fg.Table([BIT], [1, 0], rule="mean-field"), "positive values"),
        (lambda: fg.Mixture(X, BIT, means=[1, 2, 3]), "one number or 2"),
        (lambda: fg.fixed_point([]), "at least one"),
        (lambda: fg.fixed_point([fg.Table([BIT], [1, 2])] * 2), "twice"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
