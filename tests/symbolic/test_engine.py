import numpy as np
import pytest
import sympy

from sbltheory.symbolic import Proof, ProofError
from sbltheory.symbolic.engine.notation import to_latex
from sbltheory.symbolic.engine.unknowns import general, hermitian, real


@pytest.mark.parametrize("seed", range(8))
def test_arithmetic_and_derivatives_agree_with_sympy(seed):
    rng = np.random.default_rng(seed)
    ours = list(*Proof("real", t=real(3)).symbols("t"))
    theirs = [x.as_expr() for x in ours]
    point = dict(zip(theirs, [sympy.Rational(k, 101) for k in (17, -43, 290)], strict=True))
    moves = [
        lambda a, b: a - 2 * b,
        lambda a, b: a * b + 1,
        lambda a, b: a / (-6 * b),
        lambda a, b: a**-2 + b,
    ]
    for _ in range(6):
        move, (i, j) = moves[rng.integers(4)], rng.choice(len(ours), 2, replace=False)
        for pool in ours, theirs:
            pool.append(move(pool[i], pool[j]))
    for mine, expected in zip(ours, theirs, strict=True):
        assert mine.reduced().as_expr().xreplace(point) == expected.xreplace(point)
        assert mine.diff(ours[0]).as_expr().xreplace(point) == expected.diff(theirs[0]).xreplace(
            point
        )


@pytest.mark.parametrize("field", ["real", "complex"])
def test_moments_agree_with_gauss_hermite_quadrature(field):
    proof = Proof(field, x=general(2), m=general(2), C=hermitian(2))
    x, m, C = proof.symbols("x m C")
    unit = 1j if field == "complex" else 1
    mean, root = np.array([0.3 * unit, -1]), np.array([[1, 0], [0.4 + 0.7 * unit, 0.8]])
    nodes, weights = np.polynomial.hermite_e.hermegauss(4)
    if field == "complex":
        nodes, weights = np.add.outer(nodes, 1j * nodes) / np.sqrt(2), np.outer(weights, weights)
    z = mean[:, None] + root @ np.reshape(np.meshgrid(nodes, nodes), (2, -1))
    weights = np.outer(weights, weights).ravel()
    expected = np.average(z[0] ** 2 * z[1].conj() ** 3 * z[1], weights=weights)
    moment = proof.algebra.expect(x[0] ** 2 * proof.algebra.conj(x[1]) ** 3 * x[1], x, C, m)
    point = proof.algebra.point({"m": mean, "C": root @ root.conj().T})
    assert moment.evaluate(point) == pytest.approx(expected, rel=1e-12)


def test_false_steps_raise():
    proof = Proof("complex", A=general(2, 2), x=general())
    A, x = proof.symbols("A x")
    with pytest.raises(ProofError, match="terms remain"):
        proof.prove("", "B", A.T, "A.H")
    with pytest.raises(ProofError, match="shape"):
        proof.prove("", "B", A - A, "0")
    proof.prove("", "B", A @ A, "inv(inv(A) @ inv(A))")
    with pytest.raises(ProofError, match="does equal"):
        proof.refute("", "B", "A @ A")
    with pytest.raises(ValueError, match="not quadratic"):
        proof.algebra.natural((x * proof.algebra.conj(x)) ** 2, x)
    with pytest.raises(ValueError, match="denominator"):
        proof.algebra.expect(1 / (1 + x), x, 1)


def test_typesetting_keeps_the_brackets_that_matter():
    assert to_latex("a - (b - c)") == r"a - (b - c)"
    assert to_latex("inv(A @ B).H") == r"((A\,B)^{-1})^H"
    assert to_latex("kappa * (a + b) / s_12**2") == r"\frac{\kappa\,(a + b)}{s_{12}^{2}}"
