"""Score, Fisher information and sandwich of any Gaussian model, for two parameters a and b."""

from typing import Any

import numpy as np

from ...fields import Field
from ..engine.proof import Proof
from ..engine.ratio import Ratio
from ..engine.unknowns import general, hermitian, real

_FAMILY = {
    "theta": real(2),
    **{f"m_{by}": general(2) for by in ("a", "b", "ab")},
    **{f"C_{by}": hermitian(2) for by in ("a", "b", "ab")},
    "e": general(2),
}
_MODEL = (
    "Let y be N(m(θ), C(θ)) with 2 entries, and e = y − m. Subscripts are derivatives in two real "
    "parameters; each entry of each is a symbol of its own."
)


def _derivatives(proof: Proof) -> tuple[Ratio, Ratio, Ratio]:
    """The two scores and the mixed second derivative, which see the model to second order only."""
    (a, b), e, C = proof.symbols("theta e C")

    def change(name: str) -> Any:
        by_a, by_b, by_both = proof.symbols(f"{name}_a {name}_b {name}_ab")
        return a * by_a + b * by_b + a * b * by_both

    density = proof.algebra.log_density(e - change("m"), C + change("C"))
    first, second = density.diff(a, at_zero=True), density.diff(b, at_zero=True)
    return first.at_zero([b]), second.at_zero([a]), first.diff(b, at_zero=True)


def fisher(field: Field) -> Proof:
    proof = Proof(field, **_FAMILY, C=hermitian(2))
    e, C = proof.symbols("e C")
    proof.let(_MODEL, W="inv(C)")
    first, second, mixed = _derivatives(proof)
    proof.prove(
        "Differentiate the log-density to get the score.",
        "g_a",
        first,
        "2 * kappa * Re(m_a.H @ W @ e) + kappa * (e.H @ W @ C_a @ W @ e - tr(W @ C_a))",
    )
    proof.prove("Average the score over y.", "g_mean", proof.algebra.expect(first, e, C), "0")
    trace = "kappa * tr(W @ C_a @ W @ C_b)"
    proof.prove(
        "Average minus the second derivative: the Slepian-Bangs formula.",
        "J_ab",
        -proof.algebra.expect(mixed, e, C),
        f"2 * kappa * Re(m_a.H @ W @ m_b) + {trace}",
    )
    proof.prove(
        "The covariance of the two scores, from the fourth moments of y, is the same.",
        "B_ab",
        proof.algebra.expect(first * second, e, C),
        "J_ab",
    )
    proof.refute(
        "One factor does not serve both terms.", "J_ab", f"kappa * Re(m_a.H @ W @ m_b) + {trace}"
    )
    return proof


def sandwich(field: Field) -> Proof:
    truth = {"c": real(2), "d": general(2), "C_0": hermitian(2)}
    expansion = {"h": real(3), "b": real(3), "g": real(2), "L": real()}
    proof = Proof(field, **_FAMILY, **truth, **expansion)
    e, d, C_0, theta, h, b, g, L = proof.symbols("e d C_0 theta h b g L")
    proof.let(f"{_MODEL} Take the axes along the eigenvectors of C.", C="diag(c)", W="inv(C)")
    proof.let(
        "In truth e has mean d and covariance C_0. Define the following, and likewise for b.",
        R="C_0 + outer(d)",
        G_a="W @ C_a @ W",
        u_a="W @ m_a + G_a @ d",
    )
    W, C_b, m_b = proof.symbols("W C_b m_b")
    proof.bind(G_b=W @ C_b @ W, u_b=W @ (m_b + C_b @ W @ d))
    first, second, mixed = _derivatives(proof)

    def mean(value: Ratio) -> Ratio:
        return proof.algebra.expect(value, e, C_0, d)

    proof.prove(
        "Average the assumed score under the truth. It vanishes at the pseudo-true θ.",
        "g_mean",
        mean(first),
        "2 * kappa * Re(m_a.H @ W @ d) + kappa * tr(G_a @ (R - C))",
    )
    proof.let(
        "Collect the terms that vanish when the model is right.",
        K_ab="tr((2 * G_a @ C_b @ W - W @ C_ab @ W) @ (R - C))"
        " + 2 * (m_a.H @ G_b + m_b.H @ G_a - m_ab.H @ W) @ d",
    )
    proof.prove(
        "Average minus the second derivative under the truth.",
        "H_ab",
        -mean(mixed),
        "kappa * Re(2 * m_a.H @ W @ m_b + tr(G_a @ C_b) + K_ab)",
    )
    proof.prove(
        "Take the covariance of the two scores under the truth.",
        "B_ab",
        mean(first * second) - mean(first) * mean(second),
        "kappa * tr(G_a @ C_0 @ G_b @ C_0) + 2 * kappa * Re(u_a.H @ C_0 @ u_b)",
    )
    H, B = (np.array([entries[:2], entries[1:]]) for entries in (h, b))
    proof.bind(H=H, B=B)
    gain = proof.let(
        "Let θ be the step from the pseudo-true value, and g the mean of L scores, with covariance "
        "B/L. For large L, the mean log-likelihood has the averaged Hessian and no higher terms.",
        kind="assumed",
        f="g.H @ theta - theta.H @ H @ theta / 2",
    )
    peak, _ = proof.algebra.moments(gain, theta)
    scatter = [[proof.algebra.expect(i * j, g, B / L) for j in peak] for i in peak]
    proof.prove(
        "Maximise f, and take the covariance of the maximiser.",
        "V",
        np.array(scatter),
        "inv(H) @ B @ inv(H) / L",
    )
    proof.refute("The inverse Hessian alone is right only if B = H.", "V", "inv(H) / L")
    return proof
