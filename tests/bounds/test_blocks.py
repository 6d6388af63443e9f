import itertools

import numpy as np
import pytest
from scipy.linalg import block_diag

import sbltheory as sbl
from sbltheory import bounds
from tests.oracles import gaussian_matrix


def precision(rng, size, field="real"):
    root = gaussian_matrix(rng, 2 * size, size, field)
    return root.conj().T @ root


def test_bp_is_wrong_on_a_loop_and_right_on_a_chain():
    loop = bounds.factored(0.4 + 0.6 * np.eye(3), method="bp")
    assert loop.reported_variances == pytest.approx([5 / 3] * 3)
    assert loop.actual_variances == pytest.approx([35 / 27] * 3)
    J = precision(np.random.default_rng(0), 6, "complex") + np.eye(6)
    J[:2, 3:] = J[3:, :2] = 0
    chain = bounds.factored(J, [[3, 5, 4], [0, 1]], "bp")
    assert chain.reported[0] == pytest.approx(np.linalg.inv(J)[np.ix_([3, 5, 4], [3, 5, 4])])
    assert chain.inflation == pytest.approx(1)
    with pytest.raises(sbl.ConvergenceError):
        bounds.factored(0.9 + 0.1 * np.eye(4), method="bp")


def test_mean_field_by_names_and_for_a_model():
    info = bounds.Information([[2, 1, 1], [1, 2, 0], [1, 0, 4]], names=["a[0]", "a[1]", "b"])
    result = bounds.factored(info, ["a"])
    assert result.reported_variances == pytest.approx([2 / 3, 2 / 3, 1 / 4])
    assert result.inflation == pytest.approx([1.2, 1.2])
    assert result.kl == pytest.approx(np.log(1.2) / 2)
    model = sbl.Model(sbl.priors.Gaussian(1), [[1, 1, 0], [0, 1, 1]], noise_var=1)
    assert bounds.factored(model).actual_variances == pytest.approx([5 / 8, 4 / 8, 5 / 8])
    with pytest.raises(ValueError, match="overlap"):
        bounds.factored(info, [[0, 1], [1]])


def plain_partition(J, tolerance):
    def log_det(block):
        return np.linalg.slogdet(J[np.ix_(block, block)])[1]

    def inflation(block):
        index = np.ix_(block, block)
        return np.linalg.eigvals(J[index] @ np.linalg.inv(J)[index]).real.max()

    blocks = [[i] for i in range(len(J))]
    while max(map(inflation, blocks)) > 1 + tolerance:
        pairs = itertools.combinations(blocks, 2)
        a, b = max(pairs, key=lambda p: log_det(p[0]) + log_det(p[1]) - log_det(p[0] + p[1]))
        blocks = [block for block in blocks if block not in (a, b)] + [a + b]
    return sorted(map(sorted, blocks))


@pytest.mark.parametrize("seed", range(12))
def test_partition_follows_the_greedy_rule_in_any_units(seed):
    rng = np.random.default_rng(seed)
    field, order = ["real", "complex"][seed % 2], rng.permutation(13)
    J = block_diag(*(precision(rng, size, field) for size in (1, 3, 4, 5)))
    J = (J + 0.1 * precision(rng, 13, field))[np.ix_(order, order)]
    tolerance, units = [0.02, 0.1, 0.5][seed % 3], 10 ** rng.uniform(-9, 9, 13)
    result = bounds.partition(J * np.outer(units, units), tolerance)
    assert result.blocks == plain_partition(J, tolerance)
    assert result.inflation.max() <= 1 + tolerance
