from functools import reduce

import numpy as np
import pytest

import sbltheory as sbl
from sbltheory import bounds, matrices, priors
from sbltheory.fields import KAPPA, normal
from sbltheory.kronecker import column_bounds, coupling

FIELDS = ["real", "complex"]
VARIED = np.array([1.0, 0.5, 2.0, 0.7, 1.6, 0.3])


def model_of(p, field, shapes=((3, 2), (4, 3)), units=1.0, **options):
    rng = np.random.default_rng(1)
    A = matrices.KroneckerProduct([units * normal(rng, shape, field) for shape in shapes])
    return sbl.Model(priors.Gaussian(p), A, snapshots=7, **(options or {"snr_db": 10}))


def slopes(model):
    factors = model.matrix.factors
    return [
        reduce(np.kron, [*factors[:k], unit * e.reshape(A.shape), *factors[k + 1 :]])
        for k, A in enumerate(factors)
        for unit in ([1, 1j] if model.field == "complex" else [1])
        for e in np.eye(A.size)
    ]


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("shapes", [((3, 2), (4, 3)), ((2, 3), (2, 2)), ((2, 1), (2, 3), (3, 2))])
def test_informations_match_their_trace_formulas(field, shapes):
    rng, p = np.random.default_rng(0), VARIED * [1, 1, 0, 1, 1, 1]
    noise = rng.uniform(0.5, 1.5, np.prod([n for n, _ in shapes]))
    model = model_of(p, field, shapes, noise_cov=noise)
    A, kappa = model.matrix.array, KAPPA[field]
    changes = [D * p @ A.conj().T + A * p @ D.conj().T for D in slopes(model)]
    changes += [*(np.outer(a, a.conj()) for a in A.T[p > 0]), np.diag(noise / noise.mean())]
    white = np.linalg.solve(A * p @ A.conj().T + np.diag(noise), np.array(changes))
    found = bounds.information(model, unknown=["factors", "noise_var"]).matrix
    assert np.allclose(found, 7 * kappa * np.einsum("aij,bji->ab", white, white).real)

    x = normal(rng, (6, 4), field) * np.array([1, 0, 0, 1, 1, 0])[:, None]
    active = A[:, [0, 3, 4]] / np.sqrt(noise)[:, None]
    outside = (np.eye(len(A)) - active @ np.linalg.pinv(active)) / np.sqrt(noise)
    effects = np.array([(outside @ D @ x).ravel() for D in slopes(model)])
    found = bounds.information(model, unknown=["factors", "x"], x=x).matrix
    assert np.allclose(found, 2 * kappa * (effects.conj() @ effects.T).real)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize(("snr_db", "units"), [(10, 1.0), (90, 1e-9), (-20, 1e7)])
@pytest.mark.parametrize(
    ("p", "unknown", "scale", "nullity", "cause"),
    [
        (VARIED, ["factors", "x"], "free", 13, "Scaling"),
        (VARIED, ["factors", "x"], "first-row", 8, "Equal supports"),
        (VARIED * [1, 1, 0, 0, 1, 0], ["factors", "x"], "first-row", 5, "Nested supports"),
        (VARIED, "factors", "free", 5, "Scaling"),
        (VARIED, ["factors", "noise_var"], "first-row", 0, "Identifiable"),
        (VARIED * [1, 1, 0, 1, 1, 0], "factors", "first-row", 3, "Empty slices"),
        ([1, 2, 1, 3, 6, 0.5], "factors", "first-row", 1, "Proportional slices: columns 0, 1"),
        (1, "factors", "first-row", 4, "Rotations"),
        (1, "factors[1]", "first-row", 3, "Rotations"),
    ],
)
def test_nullities_and_causes(field, snr_db, units, p, unknown, scale, nullity, cause):
    model = model_of(p, field, units=units, snr_db=snr_db)
    verdict = sbl.identify(model, unknown, scale=scale)
    assert verdict.nullity == nullity * (2 if field == "complex" else 1)
    assert bounds.information(model, unknown=unknown, scale=scale).nullity == verdict.nullity
    assert cause in repr(verdict)
    assert "Other causes" not in repr(verdict)
    assert "coincide" not in repr(verdict)


def test_wide_factors_lose_more_than_the_named_causes():
    model = model_of(VARIED, "real", ((2, 6), (1, 1)))
    assert sbl.identify(model, "factors").nullity == 6 + 6 - 3
    assert "more columns than rows" in repr(sbl.identify(model, "factors"))


def test_a_zero_first_entry_does_not_leave_the_scale_free():
    A = matrices.KroneckerProduct([np.eye(3)[:, :2], np.eye(4)[:, :3]])
    assert sbl.identify(sbl.Model(priors.Gaussian(VARIED), A, noise_var=0), "factors").identifiable


@pytest.mark.parametrize("field", FIELDS)
def test_bound_on_a_lone_atom_is_that_of_its_principal_axis(field):
    model = model_of(1, field, ((5, 1), (3, 1)), noise_var=0.3)
    power = np.linalg.norm(model.matrix.array) ** 2
    per_direction = 0.3 * (power + 0.3) / (7 * power**2)
    assert np.concatenate(column_bounds(model)) == pytest.approx(per_direction * np.array([4, 2]))


@pytest.mark.parametrize("field", FIELDS)
def test_coupling_matches_a_dense_least_squares_problem(field):
    model, x = model_of(1, field, noise_var=0.5), normal(np.random.default_rng(0), (6, 3), field)
    found = coupling(model, x @ x.conj().T)
    effects = np.array([(D @ x).ravel() for D in slopes(model)])
    gram = effects.conj() @ effects.T / 0.5
    assert np.allclose(found.information.matrix, 2 * KAPPA[field] * gram.real)
    assert np.allclose(np.kron(np.eye(3), found.precisions[0].T), gram[:6, :6])
    wanted = gram.diagonal()[:2] * np.linalg.inv(gram[:6, :6]).diagonal()[:2]
    assert np.allclose(found.inflation[0], wanted)
    assert np.allclose(np.concatenate(coupling(model).inflation), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unknown": "factors[2]"}, "unknown must be one of"),
        ({"unknown": ["factors", "x", "variances"]}, "only other"),
        ({"unknown": "factors", "scale": "unit"}, "scale must be"),
        ({"unknown": "factors", "x": np.ones(6)}, "conditional"),
    ],
)
def test_bad_questions_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        sbl.identify(model_of(1, "real"), **options)


def test_a_plain_matrix_has_no_factors():
    with pytest.raises(ValueError, match="KroneckerProduct"):
        sbl.identify(sbl.Model(priors.Gaussian(1), np.eye(2), noise_var=1), "factors")


def test_an_empty_support_and_faint_atoms_are_named():
    rng = np.random.default_rng(0)
    A = matrices.KroneckerProduct([rng.normal(size=(4, 2)), rng.normal(size=(3, 3))])
    model = sbl.Model(priors.BernoulliGaussian(1e-4), A, noise_var=1)
    with pytest.raises(sbl.AssumptionError, match="empty"):
        sbl.identify(model, ["factors", "x"])
    faint = priors.Gaussian([1e-14, 3e-14, 2e-14, 1, 0.5, 2])
    assert "too weak" in sbl.identify(model.replace(prior=faint), "factors").reasons[-1]
