import numpy as np
import pytest
import scipy.fft
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from sbltheory.algorithms import PreparedMatrix
from tests.oracles import exponential_covariance, gaussian_matrix


def pylops_operator(A):
    return pytest.importorskip("pylops").MatrixMult(A, dtype=A.dtype)


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        scipy.sparse.coo_array,
        scipy.sparse.csc_matrix,
        aslinearoperator,
        pylops_operator,
    ],
)
@pytest.mark.parametrize(
    ("shape", "field"), [((70, 90), "real"), ((90, 70), "complex"), ((2, 3), "real")]
)
@pytest.mark.parametrize("correlation", [None, 0, 0.5j])
def test_every_form_acts_as_the_whitened_array(form, shape, field, correlation):
    rng = np.random.default_rng(0)
    A, (n, m) = 1e-12 * gaussian_matrix(rng, *shape, field), shape
    noise_cov, gram = None, A.conj().T @ A
    if correlation is not None:
        scale = np.linspace(1, 2, n)
        noise_cov = np.outer(scale, scale) * exponential_covariance(correlation, n)
        gram = A.conj().T @ np.linalg.solve(noise_cov, A) * np.mean(scale**2)
    matrix, x = PreparedMatrix(form(A), noise_cov=noise_cov), gaussian_matrix(rng, m, 2, "complex")
    np.testing.assert_allclose(matrix.apply_adjoint(matrix.apply(x)), gram @ x, rtol=1e-9)
    np.testing.assert_allclose(matrix.column_energies, gram.diagonal().real)
    np.testing.assert_allclose(matrix.largest_eigenvalue, np.linalg.eigvalsh(gram)[-1], rtol=2e-6)
    np.testing.assert_allclose(matrix.whitened @ x, matrix.apply(x), rtol=1e-9)
    np.testing.assert_allclose(matrix.row_energies, np.sum(abs(matrix.whitened) ** 2, axis=1))


def test_a_large_operator_is_never_made_dense():
    m = 2**14
    gains = np.geomspace(1, 10, m)
    A = LinearOperator(
        (m, m),
        lambda x: scipy.fft.dct(gains * x, norm="ortho"),
        lambda z: gains * scipy.fft.idct(z, norm="ortho"),
    )
    matrix = PreparedMatrix(A)
    assert np.mean(matrix.column_energies / gains**2) == pytest.approx(1, abs=0.01)
    with pytest.raises(ValueError, match=r'16384 by 16384 is over the limit.*"auto"'):
        _ = matrix.svd


@pytest.mark.parametrize(
    ("A", "message"),
    [
        (LinearOperator((3, 3), np.cumsum, dtype=float), "without an adjoint"),
        (LinearOperator((3, 3), np.cumsum, np.cumsum, dtype=float), "not the adjoint"),
        (LinearOperator((4, 4), np.fft.fft, np.fft.ifft, dtype=complex), "not the adjoint"),
        (aslinearoperator(np.full((2, 2), np.nan)), "finite"),
        (scipy.sparse.csr_array([[np.inf, 0]]), "finite"),
    ],
)
def test_a_faulty_matrix_is_refused(A, message):
    with pytest.raises(ValueError, match=message):
        PreparedMatrix(A)


def test_the_unit_columns_outlast_another_scaling():
    matrix = PreparedMatrix([[3, 0, 0], [4, 0, 2]])
    unit = matrix.unit_columns
    matrix.scaled(np.ones(3))
    assert matrix.unit_columns is unit
    np.testing.assert_allclose(unit.prepared.whitened, [[0.6, 0, 0], [0.8, 0, 1]])
