import tracemalloc

import numpy as np
import pytest
import sympy

import sbltheory as sbl
from sbltheory import bounds, matrices, priors

GAUSSIAN, SPARSE = priors.Gaussian(1), priors.Sparse(3)


def model(n, m, prior=GAUSSIAN, **noise):
    A = np.random.default_rng(0).standard_normal((n, m))
    return sbl.Model(prior, A, **noise or {"noise_var": 1.0})


def mismatched(truth):
    return sbl.predict(truth, assumed=truth.replace(prior=priors.Gaussian(2), noise_var=3))


LONG = 20_000
LINEAR = {
    "mismatch, wide": lambda: mismatched(model(5, LONG)),
    "mismatch, tall": lambda: mismatched(model(LONG, 5, noise_cov=np.linspace(1, 2, LONG))),
    "lmmse_error, wide": lambda: bounds.lmmse_error(model(5, LONG), np.ones(LONG)),
    "lmmse_error, tall": lambda: bounds.lmmse_error(model(LONG, 5), np.ones(5)),
    "information, tall": lambda: bounds.information(model(LONG, 5)).crb(),
    "identify, tall": lambda: repr(sbl.identify(model(LONG, 5))),
    "identify, tall and singular": lambda: repr(
        sbl.identify(sbl.Model(GAUSSIAN, np.ones((LONG, 3)), noise_var=1))
    ),
    "hybrid curve, wide": lambda: bounds.curve(model(5, LONG), "hybrid-crb"),
    "mean field": lambda: sbl.equivalents.mean_field_variances(
        sbl.Model(GAUSSIAN, matrices.Correlated(np.ones(LONG), np.ones(LONG)), noise_var=1)
    ),
}
REFUSED = {
    "testing 100000 columns": lambda: sbl.predict(model(50, 100_000, SPARSE)),
    "comparing 100000 columns": lambda: sbl.predict(model(5, 100_000, SPARSE), "oracle"),
    "20,000 real parameters": lambda: sbl.predict(model(5, LONG), "unbiased-crb"),
    "13,000 real parameters": lambda: sbl.identify(model(5, 13_000)),
    "14,000 real parameters": lambda: bounds.hybrid_information(model(5, 7000)),
    "average over draws": lambda: sbl.predict(
        sbl.Model(priors.Gaussian(np.arange(LONG)), matrices.PartialDFT(5000, LONG), noise_var=1)
    ),
    "the scatter": lambda: sbl.equivalents.variance_profile(np.ones(20), np.ones((LONG, 20)), 1),
    "columns and rows": lambda: sbl.identify(sbl.Model(GAUSSIAN, sympy.ones(200, 2), noise_var=1)),
    "beyond double precision": lambda: bounds.gaussian_information(
        np.ones(300), mean=lambda t: t, digits=20
    ),
    "at most 4,096": lambda: priors.PSK(10**10),
}


@pytest.mark.parametrize("job", LINEAR)
def test_no_square_array_is_formed_on_the_long_side(job):
    tracemalloc.start()
    try:
        LINEAR[job]()
        assert tracemalloc.get_traced_memory()[1] < LONG**2 / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("cause", REFUSED)
def test_oversized_jobs_are_refused(cause):
    with pytest.raises(ValueError, match=cause):
        REFUSED[cause]()


@pytest.mark.parametrize("field", ["real", "complex"])
def test_the_information_of_a_tall_matrix_is_that_of_its_full_covariance(field):
    rng = np.random.default_rng(0)
    A, p = matrices.IID(30, 4).sample(rng, field), rng.uniform(0.5, 2, 4)
    slopes = [*(np.outer(a, a.conj()) for a in A.T), np.eye(30)]
    parts = np.linalg.solve((A * p) @ A.conj().T + 0.3 * np.eye(30), slopes)
    expected = np.einsum("aij,bji->ab", parts, parts).real / (2 if field == "real" else 1)
    found = bounds.information(sbl.Model(priors.Gaussian(p), A, noise_var=0.3))
    assert found.matrix == pytest.approx(expected, rel=1e-10)
