import math

import numpy as np
import pytest

from sbltheory.equivalents.reported import sum_of_others
from sbltheory.numerics.roots import largest_roots
from sbltheory.numerics.scale_rule import ScaleRule
from sbltheory.numerics.svd import thin_svd
from tests.oracles import gaussian_matrix, rotated_matrix


def test_largest_roots_finds_a_pair_far_closer_than_the_scan_step():
    heights = np.array([1e-12, -1e-12])

    def residual(x, which):
        return (heights[which] - (x - 0.3) ** 2) * (x + 2)

    np.testing.assert_allclose(largest_roots(residual, 2, -5, 4), [0.3 + 1e-6, -2], rtol=1e-9)


def test_largest_roots_takes_the_highest_of_three_in_one_cell():
    def residual(x, which):
        return -(x - 0.31) * (x - 0.30) * (x - 0.29) * np.ones(len(which))

    assert largest_roots(residual, 1, -1, 1)[0] == pytest.approx(0.31, rel=1e-10)


def test_largest_roots_reports_no_root():
    assert largest_roots(lambda x, which: -1 - x**2 * np.ones(len(which)), 1, -1, 1)[0] == -np.inf


@pytest.mark.parametrize("count", [5, 20_000])
def test_scale_rule_reproduces_a_smooth_function(count):
    values = np.random.default_rng(0).lognormal(0, 4, count)
    values[::4] = 0
    rule = ScaleRule(values)
    assert len(rule.nodes) < 600
    at_nodes, expected = rule.nodes / (rule.nodes + 0.3), values / (values + 0.3)
    assert at_nodes @ rule.weights == pytest.approx(expected.mean(), rel=1e-12)
    np.testing.assert_allclose(rule.expand(at_nodes), expected, rtol=1e-11)
    assert rule.zero_share == np.mean(values == 0)


@pytest.mark.parametrize("shape", [(8, 20), (20, 8), (1, 5), (5, 1)])
@pytest.mark.parametrize("condition", [2, 1e8])
def test_thin_svd_matches_lapack(shape, condition):
    rng = np.random.default_rng(0)
    matrix = rotated_matrix(rng, *shape, condition) @ gaussian_matrix(
        rng, shape[1], shape[1], "complex"
    )
    left, values, right = thin_svd(matrix)
    np.testing.assert_allclose(values, np.linalg.svd(matrix, compute_uv=False), rtol=1e-6)
    np.testing.assert_allclose(left * values @ right, matrix, atol=1e-13)
    np.testing.assert_allclose(right @ right.conj().T, np.eye(min(shape)), atol=1e-10)


def test_thin_svd_tells_a_tiny_column_from_a_repeated_one():
    values = thin_svd(np.array([[1, 1, 0], [1 / 3, 1 / 3, 0], [0.7, 0.7, 0], [0, 0, 1e-30]])).values
    assert values[1] == pytest.approx(1e-30, abs=0)
    assert values[2] == 0


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_of_others_keep_their_digits_beside_a_huge_term(axis):
    terms = np.random.default_rng(0).lognormal(0, 15, (30, 30))
    expected = [[math.fsum(np.delete(line, k)) for k in range(30)] for line in terms]
    found = sum_of_others(terms) if axis else sum_of_others(terms.T, axis).T
    np.testing.assert_allclose(found, expected, rtol=1e-13)


def test_roots_beside_a_kink_are_as_exact_as_smooth_ones():
    places = np.random.default_rng(0).uniform(-2, 2, 200)
    bends = np.where(np.arange(200) % 2, 0.0, 0.5)

    def residual(x, which):
        gap = places[which] - x
        return np.sinh(gap) + bends[which] * (np.abs(gap - 0.2) - 0.2)

    np.testing.assert_allclose(largest_roots(residual, 200, -3, 3), places, atol=1e-12, rtol=0)
