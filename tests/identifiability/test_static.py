import numpy as np
import pytest
import sympy
from scipy.optimize import linprog

import sbltheory as sbl
from sbltheory import bounds, matrices, priors
from sbltheory.identifiability import identify
from tests.oracles import dft_rows, gaussian_matrix


def verdict(A, unknown=None, p=1, noise_var=0.1, **options):
    return identify(sbl.Model(priors.Gaussian(p), A, noise_var=noise_var), unknown, **options)


def text(result):
    return " ".join(repr(result).split())


@pytest.mark.parametrize(("field", "limit"), [("real", 10), ("complex", 16)])
@pytest.mark.parametrize("extra", [-1, 0, 3])
def test_generic_limits_with_column_norms_far_apart(field, limit, extra):
    m = limit + extra
    A = gaussian_matrix(np.random.default_rng(m), 4, m, field) * np.geomspace(1e-6, 1e6, m)
    assert verdict(A, "variances").nullity == max(extra, 0)
    result = verdict(A)
    assert result.nullity == max(extra + 1, 0)
    assert ("Too many atoms" in text(result)) == (extra >= 0)
    for direction in result.null_space.T:
        change = A * direction[:-1] @ A.conj().T + direction[-1] * np.eye(4)
        assert abs(change).max() < 1e-12 * (abs(A) ** 2 @ abs(direction[:-1])).max()


@pytest.mark.parametrize(("rows", "rank"), [([0, 1, 2, 3], 7), ([0, 1, 4, 6], 13)])
@pytest.mark.parametrize("stored", [np.asarray, np.complex64, lambda A: A.round(6)])
def test_dft_rows_however_they_were_stored(rows, rank, stored):
    result = verdict(stored(dft_rows(rows, 16)))
    assert result.nullity == 17 - rank
    assert f"only {rank} distinct" in text(result)
    assert "tight frame" in text(result)
    assert "global" in text(result)


def test_groups_of_confounded_unknowns():
    A = gaussian_matrix(np.random.default_rng(0), 5, 7)
    A[:, 3], A[:, 5], A[:, 6] = -1e9 * A[:, 0], 2 * A[:, 1], 0
    result = verdict(A, p=1 / np.maximum((A**2).sum(axis=0), 1))
    groups = [[int(name[10]) for name in group] for group in result.confounded]
    assert groups == [[0, 3], [1, 5], [6]]
    assert "0 and 3, 1 and 5" in text(result)
    assert list(np.isfinite(result.snapshots_per_parameter())) == list(result.per_parameter)
    assert result.snapshots() == np.inf


def test_margin_and_snapshots():
    result = verdict([[1.0], [0.0]], noise_var=1)
    assert result.margin == pytest.approx(np.sqrt(1 - 0.5**0.5))
    assert list(result.snapshots_per_parameter(0.1)) == [1000, 200]
    assert verdict([[1.0], [0.0]], "variances", noise_var=1).snapshots(0.01) == 80_000
    assert verdict(np.eye(2), "noise_var").identifiable


def test_many_rows_take_the_sketch():
    result = verdict(dft_rows(range(270), 300))
    assert result.nullity == 1


@pytest.mark.parametrize("seed", range(24))
def test_zero_variances_against_linear_programs(seed):
    rng = np.random.default_rng(seed)
    A = gaussian_matrix(rng, 3, 9) if seed % 2 else dft_rows(range(3), 9)
    p = rng.permutation(9) < 1 + seed % 4
    with_noise = seed % 3 == 0
    outer = [np.outer(a, a.conj()) for a in A.T] + [np.eye(3)] * with_noise
    K = np.array([np.append(X.real, X.imag) for X in outer]).T
    true = np.append(p, [0.1] * with_noise)

    def extreme(cost):
        return linprog(cost, A_eq=K, b_eq=K @ true).fun

    is_fixed = [-extreme(-e) - extreme(e) < 1e-7 for e in np.eye(len(true))]
    result = verdict(A, None if with_noise else "variances", p)
    assert list(result.per_parameter) == is_fixed
    assert result.identifiable == all(is_fixed)
    assert result.null_space.shape == (len(true), result.nullity)


def test_a_uniform_array_resolves_one_source_fewer_than_sensors():
    for k in range(1, 7):
        p = np.isin(np.arange(200), [3, 5, 50, 90, 150, 170][:k])
        assert verdict(dft_rows(range(5), 200), "variances", p).identifiable == (k < 5)


def test_exact_input():
    tiny = sympy.Rational(1, 10**130)
    close = sympy.Matrix([[1, 1], [1, 1 + tiny]])
    assert verdict(close).identifiable
    assert verdict(close, "x").identifiable
    assert not verdict(np.array(close, float)).identifiable
    result = verdict(sympy.Matrix([[1, 2 * sympy.I, 1], [sympy.I, -2, 3]]))
    assert result.confounded == [("variances[0]", "variances[1]")]
    assert "rank is exact" in text(result)
    dft = sympy.Matrix(4, 16, lambda k, j: sympy.exp(-sympy.I * sympy.pi * [0, 1, 4, 6][k] * j / 8))
    assert verdict(dft).nullity == 4
    assert verdict(dft).margin == pytest.approx(verdict(dft_rows([0, 1, 4, 6], 16)).margin)


def test_fixed_signal_families_and_informations():
    assert verdict([[1, 1, 0], [0, 0, 1]], "x").confounded == [("x[0]", "x[1]")]
    result = verdict(matrices.RowOrthogonal(6, 9))
    assert result.nullity == 1
    assert "one draw" in text(result)
    info = bounds.Information([[1, 1, 0], [1, 1, 0], [0, 0, 1]], names="abc")
    assert identify(info).confounded == [("a", "b")]
    assert "local" in text(identify(info, ["a", "c"]))
    assert identify(info, ["a", "c"]).identifiable


@pytest.mark.parametrize("unknown", ["noise", [], ["x", "noise_var"]])
def test_bad_unknowns_are_refused(unknown):
    with pytest.raises(ValueError, match="noise_var"):
        verdict(np.eye(2), unknown)


@pytest.mark.parametrize("seed", [1, 4])
def test_the_verdict_does_not_rest_on_a_lucky_draw(seed):
    rows = sbl.Model(priors.Gaussian(1), matrices.PartialDFT(5, 13), noise_var=1)
    assert bounds.information(rows, seed=seed).known("noise_var").nullity == 0
    sparse = sbl.Model(priors.BernoulliGaussian(0.1), dft_rows(range(4), 20), noise_var=1)
    for model in rows, sparse:
        result = identify(model, "variances", seed=seed)
        assert not result.identifiable
        assert "of 32 were identifiable, and this is the worst" in text(result)


@pytest.mark.parametrize("m", [5, 6, 7])
def test_the_gain_of_a_row_changes_no_rank(m):
    A = gaussian_matrix(np.random.default_rng(0), 3, m) * [[1], [1], [1e-7]]
    assert verdict(A, "variances").nullity == max(m - 6, 0)
    assert verdict(A).nullity == max(m - 5, 0)
