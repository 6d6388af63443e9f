import math

import mpmath as mp
import numpy as np
import pytest
import sympy

from sbltheory import identify
from sbltheory.bounds import PrecisionError, gaussian_information
from tests.bounds.direction_finding import covariance, exact_crb, opaque_covariance


def sources(separation, noise_var):
    return np.array([-0.9, -0.6, -0.3, 0.0, 0.3, 0.3 + separation, 0.9, *np.ones(7), noise_var])


@pytest.mark.parametrize("noise_var", [10, 1e-2, 1e-6])
@pytest.mark.parametrize("count", [2, 7])
def test_double_precision_holds_to_60_db(noise_var, count):
    theta = sources(0.2, noise_var) if count == 7 else np.array([0, 0.3, 1, 0.5, noise_var])
    actual = gaussian_information(theta, cov=opaque_covariance).crb()
    assert actual == pytest.approx(np.array(exact_crb(theta), float), rel=1e-6, abs=0)


def test_numpy_functions_are_run_again_in_mpmath_for_close_sources():
    theta = sources(1e-6, 0.1)
    actual = gaussian_information(theta, cov=covariance).crb()
    assert actual == pytest.approx(np.array(exact_crb(theta), float), rel=1e-8, abs=0)


def test_other_functions_say_that_double_precision_fails():
    theta = sources(1e-6, 0.1)
    info = gaussian_information(theta, cov=opaque_covariance)
    for ask in info.crb, lambda: identify(info), (info + info).covariance:
        with pytest.raises(PrecisionError, match="singular to double precision"):
            ask()
    assert "without bounds" in repr(info)
    others = range(1, len(theta))
    assert info.known(others).crb(0) == pytest.approx(1 / info.matrix[0, 0])
    with pytest.raises(PrecisionError):
        gaussian_information(sources(5e-5, 0.1), cov=opaque_covariance).crb()


def test_coincident_sources_are_not_identifiable():
    crb = gaussian_information([0.3, 0.3, -0.5, 1, 1, 1, 0.1], cov=covariance).crb()
    assert list(np.isfinite(crb)) == [False, False, True, False, False, True, True]


def test_sympy_models_reach_any_precision():
    symbols = sympy.symbols("a b p q s")
    positions = [0, 1, 4, 6]
    A = sympy.Matrix(
        4, 2, lambda i, j: sympy.exp(sympy.I * sympy.pi * positions[i] * sympy.sin(symbols[j]))
    )
    cov = A * sympy.diag(*symbols[2:4]) * A.H + symbols[4] * sympy.eye(4)
    theta = [0.25, 0.25 + 2.0**-30, 1, 2, 0.125]
    actual = gaussian_information(dict(zip(symbols, theta, strict=True)), cov=cov, digits=40).crb()
    with mp.workdps(60):
        assert max(abs(actual / exact_crb(theta, positions, 150) - 1)) < 1e-40


def test_a_derivative_that_vanishes_gives_inf():
    t = sympy.Symbol("t")
    assert gaussian_information({t: sympy.pi / 2}, sympy.Matrix([sympy.sin(t)])).crb() == np.inf
    for function in (lambda x: x**3), np.cos, (lambda x: np.ones(2)):
        assert gaussian_information([0.0], function).crb() == np.inf


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("frequency", [0, 1e-17, 0.3, 200])
def test_tone_frequency_in_any_units(unit, frequency):
    n, noise_var, time = 64, 1e-6, np.arange(64) / unit

    def tone(t):
        return float(t[1]) * np.exp(1j * (t[0] * time + t[2]))

    info = gaussian_information([frequency * unit, 2, 0.4, noise_var], tone, lambda t: t[3])
    expected = [
        6 * noise_var * unit**2 / (4 * n * (n**2 - 1)),
        noise_var / (2 * n),
        noise_var**2 / n,
    ]
    assert info.crb([0, 1, 3]) == pytest.approx(expected, rel=1e-7, abs=0)


def test_a_built_in_ambiguity_needs_no_warning(recwarn):
    def mean(t):
        return t[0] * t[1] * np.ones(3) + math.sqrt(t[2]) * np.array([-1, 0, 1])

    info = gaussian_information([2, 3, 1e-4], mean, snapshots=5)
    assert info.crb() == pytest.approx([np.inf, np.inf, 4e-4 / 10])
    assert info.crb_of(lambda t: t[0] * t[1]) == pytest.approx(1 / 15)
    assert not recwarn


def test_columns_of_a_mean_are_snapshots():
    info = gaussian_information(
        [1.0, 2.0], lambda t: np.full((2, 3), t[0]), lambda t: t[1] * np.eye(2)
    )
    assert info.crb() == pytest.approx([2 / 6, 8 / 6])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "give mean"),
        ({"cov": lambda t: np.ones((2, 2))}, "positive definite"),
        ({"cov": lambda t: np.array([[1, 0.5], [0, 1]])}, "symmetric"),
        ({"mean": lambda t: np.ones(3), "cov": np.eye(2)}, "2 rows"),
        ({"mean": lambda t: 1j * t, "field": "real"}, "complex"),
        ({"mean": lambda t: np.sqrt(t - 1)}, "boundary"),
        ({"mean": sympy.Matrix([sympy.Symbol("z")])}, "symbol z"),
    ],
)
def test_bad_models_are_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        gaussian_information([1.0], **arguments)


def test_floats_in_a_sympy_model_do_not_hide_a_null_space():
    a, b, c = sympy.symbols("a b c")
    mean = sympy.Matrix([a + b / 3.0, 3 * a + b, c])
    info = gaussian_information({a: 1, b: 1, c: 1}, mean=mean)
    assert info.crb() == pytest.approx([np.inf, np.inf, 1])
    exact = sympy.Matrix([a + b, b / 10**30 + a + b])
    assert gaussian_information({a: 1, b: 1}, mean=exact).crb() == pytest.approx([2e60, 2e60])


def test_a_root_of_unity_makes_a_sympy_model_complex():
    a = sympy.Symbol("a")
    info = gaussian_information({a: 1}, mean=sympy.Matrix([a * sympy.root(-1, 3)]))
    assert info.crb() == pytest.approx([0.5])


def test_a_slope_that_rounding_hides_is_not_zero():
    x = np.linspace(0, 1, 20)
    info = gaussian_information([1.0, 1.0], mean=lambda t: 1e12 * t[0] + np.cos(t[1] * x), cov=1e-6)
    assert info.crb(1) == pytest.approx(1e-6 / 20 / np.var(x * np.sin(x)))


def test_a_rank_without_a_gap_is_not_given_silently():
    V = np.vander(np.linspace(0, 1, 30), 26)
    with pytest.raises(PrecisionError, match="no clear rank"):
        gaussian_information(np.ones(26), mean=lambda t: V @ t).crb()


def test_a_kink_is_refused():
    with pytest.raises(ValueError, match="kink"):
        gaussian_information([0.0], cov=lambda t: 1 + np.maximum(t, 0))


def test_a_parameter_without_any_effect_is_no_close_call():
    def cov(theta):
        angle, power, noise = np.array(theta, float)
        steering = np.exp(1j * angle * np.arange(4))
        return power * np.outer(steering, steering.conj()) + noise * np.eye(4)

    expected = np.linalg.inv([[16, 4], [4, 4]]).diagonal()
    np.testing.assert_allclose(
        gaussian_information([0.5, 0, 1], cov=cov).crb(), [np.inf, *expected]
    )
