from functools import reduce

import numpy as np
import pytest

import sbltheory as sbl
from algorithms import PreparedMatrix, solve
from algorithms.tracking import track
from sbltheory import matrices, priors
from sbltheory.fields import normal

SHAPES = [(3, 4), (2, 2), (4, 3)]


def product(field, shapes=SHAPES):
    rng = np.random.default_rng(0)
    factors = [normal(rng, shape, field) for shape in shapes]
    return matrices.KroneckerProduct(factors), reduce(np.kron, factors), rng


def covariance(rng, size, field):
    root = normal(rng, (size, size + 2), field)
    return root @ root.conj().T


@pytest.mark.parametrize("field", ["real", "complex"])
def test_products_match_the_dense_matrix(field):
    A, dense, rng = product(field)
    x, y = normal(rng, (24, 3), "complex"), normal(rng, (24,), "real")
    assert np.allclose(A @ x, dense @ x)
    assert np.allclose(A.rmatvec(y), dense.conj().T @ y)
    assert "array" not in vars(A)
    assert np.array_equal(np.asarray(A), dense)


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("kind", ["flat", "diagonal", "full", "entangled"])
@pytest.mark.parametrize("has_target", [False, True])
def test_predictions_match_the_dense_matrix(field, kind, has_target):
    A, dense, rng = product(field)
    prior, noise = priors.Gaussian(2), {"snr_db": 15}
    if kind == "diagonal":
        prior = priors.Gaussian(reduce(np.kron, [[0, 1, 2, 3], [1, 0.1], [3, 1, 2]]))
        noise = {"noise_cov": reduce(np.kron, [rng.uniform(1, 2, n) for n in A.rows])}
    elif kind == "full":
        whole = [
            reduce(np.kron, [covariance(rng, n, field) for n in s]) for s in (A.columns, A.rows)
        ]
        prior, noise = priors.Gaussian(covariance=whole[0]), {"noise_cov": whole[1]}
    elif kind == "entangled":
        prior = priors.Gaussian(rng.uniform(size=24))
    target = normal(rng, (5, 24), field) if has_target else None
    found, wanted = (sbl.predict(sbl.Model(prior, M, **noise), target=target) for M in (A, dense))
    assert found.kind == "exact"
    assert found.per_component == pytest.approx(wanted.per_component, rel=1e-8, abs=0)
    assert found.mutual_information == pytest.approx(wanted.mutual_information, rel=1e-8)
    assert ("array" in vars(A)) == (kind == "entangled")


def test_a_huge_product_is_predicted_and_solved_without_being_formed():
    rng = np.random.default_rng(0)
    A = matrices.KroneckerProduct([np.linalg.qr(rng.normal(size=(30, 24)))[0].T for _ in range(3)])
    mse = sbl.predict(sbl.Model(priors.Gaussian(1), A, noise_var=0.25)).mse
    assert mse == pytest.approx(1 - 0.8**3 / 1.25, rel=1e-12)
    x = rng.normal(size=A.m) * (rng.uniform(size=A.m) < 0.02)
    found = solve(A, A @ x + 1e-3 * rng.normal(size=A.n))
    assert np.sum((found.mean - x) ** 2) < 1e-3 * np.sum(x**2)
    with pytest.raises(ValueError, match="over the limit"):
        sbl.predict(sbl.Model(priors.Gaussian(rng.uniform(size=A.m)), A, noise_var=1))


@pytest.mark.parametrize("field", ["real", "complex"])
def test_estimators_take_it_as_they_take_the_dense_matrix(field):
    A, dense, rng = product(field)
    Y, told = normal(rng, (4, 24), field), {"prior": priors.Gaussian(1), "noise_var": 0.5}
    for method in "lmmse", "vamp", "save":
        found, wanted = (solve(M, Y.T, method, **told).mean for M in (A, dense))
        assert np.allclose(found, wanted, atol=1e-4)
    found, wanted = (track(M, Y, "kalman", correlation=0.9, **told).mean for M in (A, dense))
    assert np.allclose(found, wanted)
    for noise_cov in None, rng.uniform(1, 2, 24), covariance(rng, 24, field):
        found, wanted = (PreparedMatrix(M, noise_cov=noise_cov) for M in (A, dense))
        for name in "column_energies", "row_energies", "whitened":
            assert np.allclose(getattr(found, name), getattr(wanted, name))


@pytest.mark.parametrize("factors", [[], np.eye(2), [[1, 2]], [np.eye(2), [[np.nan]]]])
def test_bad_factors_are_refused(factors):
    with pytest.raises(ValueError, match="factors"):
        matrices.KroneckerProduct(factors)


def test_a_draw_keeps_the_factors():
    A, dense, _ = product("complex")
    found, wanted = (sbl.Model(priors.Sparse(3), M, snr_db=10).sample(1) for M in (A, dense))
    assert np.allclose(found.y, wanted.y)
    assert found.A is A
    assert "array" not in vars(A)


@pytest.mark.parametrize("field", ["real", "complex"])
@pytest.mark.parametrize("learning_lag", [1, 2])
def test_dar_sbl_tracks_as_on_the_dense_matrix(field, learning_lag):
    A, dense, rng = product(field)
    Y = normal(rng, (8, 24), field)
    Y[0, :5] = Y[3] = Y[5, ::2] = np.nan
    found, wanted = (track(M, Y, "dar-sbl", lag=1, learning_lag=learning_lag) for M in (A, dense))
    assert np.allclose(found.mean, wanted.mean)
    assert np.allclose(found.variance, wanted.variance)


@pytest.mark.parametrize("unit", [1e-12, 1j, 1e12])
def test_a_huge_coherent_product_is_tracked_without_being_formed(unit):
    rng = np.random.default_rng(0)
    shared = [rng.normal(size=(24, 30)) / 20 + 0.1 for _ in range(3)]
    A, prior = matrices.KroneckerProduct([unit * shared[0], *shared[1:]]), priors.Gaussian(1)
    model = sbl.Model(prior, A, snr_db=10)
    y, told = model.sample().y, {"prior": prior, "correlation": 0, "noise_var": model.noise_var}
    values, axes = zip(*(np.linalg.eigh(F @ F.conj().T) for F in A.factors), strict=True)
    rotation = matrices.KroneckerProduct(axes)
    wanted = A.H @ (rotation @ (rotation.H @ y / (reduce(np.kron, values) + model.noise_var)))
    found = track(A, [y], "dar-sbl", **told).mean[0]
    assert np.linalg.norm(found - wanted) < 0.02 * np.linalg.norm(wanted)
    with pytest.raises(ValueError, match="over the limit"):
        track(A, [y], "kalman", **told)
    with pytest.raises(ValueError, match="over the limit"):
        sbl.predict(model, target=A)
