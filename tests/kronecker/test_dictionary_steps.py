from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.linalg import toeplitz

import sbltheory as sbl
from algorithms.dictionary import coefficients, factors
from algorithms.dictionary.alternation import SCHEMES, Stage, advanced
from algorithms.dictionary.matching import match_factors
from algorithms.dictionary.posterior import Posterior
from algorithms.dictionary.scoring import curvature, gradient
from algorithms.dictionary.starts import covariance_factors, random_factors, subspace_factors
from algorithms.dictionary.state import Dictionary, Task
from sbltheory.fields import KAPPA, normal
from tests.kronecker.problems import problem

FIELDS = ["real", "complex"]


def setting(field, rows=(3, 4, 2), atoms=(2, 3, 2), active=5, T=6, **options):
    case = problem(rows, atoms, active, field, T=T, **({"snr_db": 10} | options))
    task = Task(case.Y.reshape(T, -1).T, T, rows, atoms, [None] * len(rows), field)
    index = np.array(np.unravel_index(np.flatnonzero(case.p), atoms))
    return case, task, Dictionary(case.factors, index, case.p[case.p > 0], case.noise_var)


@pytest.mark.parametrize("field", FIELDS)
def test_scoring_has_the_slope_of_the_evidence_and_the_curvature_of_the_bound(field):
    case, task, dictionary = setting(field)
    posterior, rng = Posterior(task, dictionary), np.random.default_rng(0)
    changes = [normal(rng, A.shape, field) for A in case.factors]
    levels = rng.normal(size=6)
    parts = [np.real, np.imag][: 1 + (field == "complex")]
    step = np.concatenate([*(part(D.T).ravel() for part in parts for D in changes), levels])

    def evidence(h):
        moved = [A + h * D for A, D in zip(case.factors, changes, strict=True)]
        p, noise = dictionary.variances * (1 + h * levels[:5]), case.noise_var * (1 + h * levels[5])
        return Posterior(task, Dictionary(moved, dictionary.index, p, noise)).log_evidence

    weight = KAPPA[field] * 6
    slope = (evidence(1e-6) - evidence(-1e-6)) / 2e-6
    assert weight * gradient(posterior) @ step == pytest.approx(slope, rel=1e-6)
    A = sbl.matrices.KroneckerProduct(case.factors)
    model = sbl.Model(sbl.priors.Gaussian(case.p), A, noise_var=case.noise_var, snapshots=6)
    entries = [part(D).ravel() for D in changes for part in parts]
    same = np.concatenate([*entries, levels * [*dictionary.variances, case.noise_var]])
    wanted = same @ sbl.bounds.information(model, unknown="factors").matrix @ same
    assert weight * step @ curvature(posterior) @ step == pytest.approx(wanted, rel=1e-9)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("f", [None, 0.8])
def test_em_never_lowers_the_evidence(field, f):
    _, task, dictionary = setting(field)
    dictionary = replace(dictionary, factors=random_factors(task, np.random.default_rng(5)))
    f = None if f is None else np.full(5, f, task.Y.dtype)
    stages = [Stage(dictionary, coefficients.exact(task, dictionary, f), f)]
    for _ in range(25):
        stages.append(advanced(task, replace(SCHEMES["em-ks"], rule="em"), stages[-1]))
    assert all(a.belief.log_evidence < b.belief.log_evidence for a, b in pairwise(stages))


@pytest.mark.parametrize("field", FIELDS)
def test_tracked_coefficients_match_the_joint_gaussian(field):
    case, task, dictionary = setting(field)
    f = np.linspace(0.3, 0.9, 5) * (np.exp(0.7j) if field == "complex" else 1)
    prior = np.zeros((5, 6, 5, 6), f.dtype)
    for s, p in enumerate(dictionary.variances):
        prior[s, :, s] = p * toeplitz(f[s] ** np.arange(6))
    prior, H, y = prior.reshape(30, 30), np.kron(dictionary.atoms, np.eye(6)), task.Y.ravel()
    precision = np.linalg.inv(prior) + H.conj().T @ H / case.noise_var
    mean = np.linalg.solve(precision, H.conj().T @ y / case.noise_var)
    blocks = np.linalg.inv(precision).reshape(5, 6, 5, 6)
    C, kappa = H @ prior @ H.conj().T + case.noise_var * np.eye(len(y)), KAPPA[field]
    evidence = np.vdot(y, np.linalg.solve(C, y)).real + np.linalg.slogdet(C * np.pi / kappa)[1]

    found = coefficients.exact(task, dictionary, f)
    assert np.allclose(found.mean.ravel(), mean)
    assert np.allclose(found.spread, np.einsum("itjt->ij", blocks))
    assert np.allclose(found.lagged, np.einsum("itit->i", blocks[:, 1:, :, :-1]))
    assert found.log_evidence == pytest.approx(-kappa * evidence)

    belief = None
    for _ in range(100):
        belief = coefficients.mean_field(task, dictionary, f, belief)
    alone = np.linalg.inv(np.einsum("itiu->itu", precision.reshape(5, 6, 5, 6)))
    assert np.allclose(belief.mean.ravel(), mean, atol=1e-6)
    assert np.allclose(belief.variance, np.einsum("itt->it", alone))
    assert np.allclose(belief.lagged, np.einsum("itt->i", alone[:, 1:, :-1]))


@pytest.mark.parametrize("field", FIELDS)
def test_belief_propagation_solves_the_rows_or_says_that_it_cannot(field):
    rng = np.random.default_rng(0)
    root, excess = normal(rng, (5, 200), field), normal(rng, (3, 5), field)
    precision = root @ root.conj().T
    assert np.allclose(factors.propagated(precision, excess) @ precision, excess, atol=1e-6)
    coupled = 0.9 + 0.1 * np.eye(5)
    assert factors.propagated(coupled, excess) is None
    assert np.allclose(factors.by_propagation(coupled, excess) @ coupled, excess)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("start", [subspace_factors, covariance_factors])
def test_algebraic_starts_find_the_columns(field, start):
    """No two atoms of a Latin square share a fibre."""
    rng = np.random.default_rng(0)
    true = [normal(rng, (8, 3), field) for _ in range(3)]
    index = np.array([(i, j, (i + j) % 3) for i in range(3) for j in range(3)]).T
    atoms = Dictionary(true, index, np.ones(9), 1.0).atoms
    Y = atoms @ normal(rng, (9, 400), field) + 0.03 * normal(rng, (512, 400), field)
    task = Task(Y / Y.std(), 400, (8, 8, 8), (3, 3, 3), [None] * 3, field)
    assert np.concatenate(match_factors(start(task, rng), true).errors).max() < 0.02
