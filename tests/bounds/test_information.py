import numpy as np
import pytest
import sympy
from scipy.linalg import hilbert, invhilbert, null_space

from sbltheory.bounds import Information, PrecisionError, PrecisionWarning

INF = np.inf


def test_singular_information_gives_inf_not_the_pseudo_inverse():
    A = np.array([[1.0, 1, 0], [0, 0, 1]])
    for info in (
        Information(A.T @ A),
        Information.from_root(A),
        Information(sympy.Matrix((A.T @ A).astype(int))),
    ):
        assert info.crb() == pytest.approx([INF, INF, 1])
        assert info.crb_of([1, 1, 0]) == pytest.approx(1)
        assert info.crb_of([[1, -1, 0], [2, 2, 1]]) == pytest.approx([INF, 5])
        assert abs(info.null_space[:, 0]) == pytest.approx([0.5**0.5, 0.5**0.5, 0])
        assert np.isnan(info.covariance()[0, 2])
        assert info.constrained([1, -1, 0]).crb() == pytest.approx([0.25, 0.25, 1])
        assert info.constrained([1, 1, 0]).crb() == pytest.approx([INF, INF, 1])


def test_matrix_and_vector_forms():
    info = Information([[1, 1], [1, 2]], names=["x[0]", "x[1]"])
    assert info.covariance() == pytest.approx(np.array([[2, -1], [-1, 1]]))
    assert info.crb("x") == pytest.approx([2, 1])
    assert info.known("x[1]").crb() == pytest.approx([1, 0])
    assert info.known("x").crb() == pytest.approx([0, 0])
    assert (info + info.repeated(3)).crb(0) == pytest.approx([0.5])


@pytest.mark.parametrize("seed", range(20))
def test_units_change_no_decision(seed):
    rng = np.random.default_rng(seed)
    root = rng.standard_normal((12, 7))
    root[:, 2] = root[:, 0] - 3 * root[:, 1]
    root[:, 6] = 0
    expected = np.diag(np.linalg.pinv(root.T @ root)).copy()
    expected[[0, 1, 2, 6]] = INF
    units = 10.0 ** rng.uniform(-30, 30, 7)
    scaled = root * units
    for info in Information(scaled.T @ scaled), Information.from_root(scaled):
        assert info.crb() * units**2 == pytest.approx(expected, rel=1e-10)

    G = rng.standard_normal((3, 7))
    U = null_space(G)
    expected = U @ np.linalg.inv(U.T @ root.T @ root @ U) @ U.T
    redundant = np.vstack([G, G[0] + G[1]]) * units
    actual = Information(scaled.T @ scaled).constrained(redundant).covariance()
    assert actual * np.outer(units, units) == pytest.approx(expected, rel=1e-7)


def test_functions_are_differentiated():
    info = Information(np.diag([4.0, 1.0]), theta={"a": 3.0, "b": 4.0})
    a, b = sympy.symbols("a b")
    for function in (lambda t: np.hypot(*t)), sympy.sqrt(a**2 + b**2):
        assert info.crb_of(function) == pytest.approx(0.36 / 4 + 0.64, rel=1e-10)
    circle = info.constrained(lambda t: t @ t - 25)
    assert circle.crb() == pytest.approx(np.array([16, 9]) / 73)
    assert circle.crb_of(lambda t: np.hypot(*t)) == 0


def test_rounding_is_reported_and_exact_input_escapes_it():
    with pytest.warns(PrecisionWarning):
        assert Information(hilbert(9)).crb() == pytest.approx(np.diag(invhilbert(9)), rel=1e-3)
    with pytest.raises(PrecisionError):
        Information(hilbert(10)).crb()
    exact = sympy.Matrix(20, 20, lambda i, j: sympy.Rational(1, i + j + 1))
    assert Information(exact).crb() == pytest.approx(np.diag(invhilbert(20)), rel=1e-12)


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        ([[1, 2], [2, 1]], "semi-definite"),
        ([[0, 1], [1, 1]], "semi-definite"),
        ([[1, 0.5], [0, 1]], "symmetric"),
        ([[1, 0, 0], [0, 1, 0]], "square"),
        ([[np.nan]], "finite"),
        ([[1, 0.5j], [-0.5j, 1]], "real"),
    ],
)
def test_bad_matrices_are_refused(matrix, words):
    with pytest.raises(ValueError, match=words):
        Information(matrix).crb()


def test_a_sum_keeps_the_digits_of_its_terms():
    prior = Information(np.diag([0, 0, 1.0]))
    root = Information.from_root([[1, 1, 0], [0, 1e-9, 0], [0, 0, 1]])
    assert (root + prior).crb() == pytest.approx([1e18, 1e18, 0.5])
    R = sympy.Matrix([[1, 1, 0], [0, sympy.Rational(1, 10**30), 0], [0, 0, 1]])
    assert (prior + Information(R.T * R)).crb() == pytest.approx([1e60, 1e60, 0.5])
    flat = Information(np.outer([0.1, 0.3, 0], [0.1, 0.3, 0]))
    for other in np.array([[1, 3, 0], [0, 0, 1]]), sympy.Matrix([[1, 3, 0], [0, 0, 1]]):
        is_exact = isinstance(other, sympy.Matrix)
        total = flat + (Information(other.T * other) if is_exact else Information.from_root(other))
        assert total.crb() == pytest.approx([INF, INF, 1])
        assert total.crb_of([1, 3, 0]) == pytest.approx(1 / 1.01)


def test_a_rounded_constraint_does_not_remove_an_exact_null_space():
    info = Information(sympy.Matrix([[1, 3], [3, 9]]))
    assert list(info.constrained([0.1, 0.3]).crb()) == [INF, INF]
    assert info.constrained([0.1, 0]).crb() == pytest.approx([0, 1 / 9])
    info = Information(sympy.Matrix([[1, 3, 0], [3, 9, 0], [0, 0, 1]]))
    assert info.constrained([0.1, 0.3, 0.1]).crb() == pytest.approx([INF, INF, 0.5])
