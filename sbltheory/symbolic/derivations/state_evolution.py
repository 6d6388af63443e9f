"""Gaussian state evolution, and its equality with the LMMSE fixed point."""

import numpy as np

from ...fields import Field
from ..engine.proof import Proof
from ..engine.ratio import Ratio
from ..engine.unknowns import hermitian, real
from .linear_model import joint_density, linear_model


def state_evolution(field: Field) -> Proof:
    scalars = {name: real() for name in ("n", "tau")}
    proof = linear_model(field, **scalars, B=hermitian(2), V=real(2))
    _follow_messages(proof)
    _follow_posterior(proof)
    return proof


def _follow_messages(proof: Proof) -> None:
    algebra = proof.algebra
    A, x, y, p, s, n, tau, V = proof.symbols("A x y p s n tau V")

    def energy(value: Ratio) -> Ratio:
        return value * algebra.conj(value)

    proof.prove(
        "Let y = A x + v, with x drawn from N(0, diag p), noise of variance s, and n rows of "
        "independent entries of variance 1/n. Two components stand for all. If their errors have "
        "variances V, a row sees interference of this power.",
        "tau_in",
        algebra.expect(algebra.expect(energy(A[0] @ x), x, V), A[0], 1 / n),
        "sum(V) / n",
    )
    proof.let(
        "In a large system the interference is Gaussian, and has the same power τ in every row.",
        kind="assumed",
        w="s + tau",
    )
    row = algebra.exponent(y[0] - A[0, 0] * x[0] - x[1], 1 / s) + algebra.exponent(x[1], 1 / tau)
    message, _ = algebra.scalar_natural(algebra.integrate(row, x[1]), x[0])
    e = (n * algebra.expect(message, A[0, 0], 1 / n)).reduced()
    proof.prove(
        "Integrate it out. On average n rows send a component this precision.", "e", e, "1 / w"
    )
    errors = []
    for variance in p:
        channel = algebra.exponent(x[0], 1 / variance) + algebra.exponent(y[0] - x[0], e)
        [estimate], _ = algebra.moments(channel, x[0])
        error = algebra.expect(energy(estimate - x[0]), y[0], 1 / e, x[0])
        errors.append(algebra.expect(error, x[0], variance).reduced())
    proof.prove(
        "Take each component's posterior mean in that scalar channel, and average its squared "
        "error over signal and noise. Arithmetic on vectors is entry by entry.",
        "v",
        np.array(errors),
        "p * w / (p + w)",
    )
    following = sum(errors) / n
    proof.prove("This closes the state evolution.", "tau_next", following, "sum(v) / n")
    proof.prove("Differentiate it in τ.", "chi", following.diff(tau), "e**2 * sum(v**2) / n")


def _follow_posterior(proof: Proof) -> None:
    algebra = proof.algebra
    A, x, y, n, B = proof.symbols("A x y n B")
    joint = joint_density(proof).exponent
    _, cov = algebra.moments(joint, x)
    precision, _ = algebra.natural(algebra.integrate(joint, x), y)
    proof.bind(r_1=algebra.conj(A[0]), r_2=algebra.conj(A[1]))
    proof.let(
        "Now take the exact posterior, with no messages. For a 2 by 2 matrix with columns a_i and "
        "rows r_kᴴ, leave out the first column, or the first row.",
        W_out="inv(p_2 * outer(a_2) + s * I)",
        Sigma_out="inv(outer(r_2) / s + diag(1 / p))",
    )
    proof.prove(
        "The posterior variance of x_1 holds its column in one quadratic form.",
        "Sigma_11",
        cov[0, 0],
        "1 / (1 / p_1 + a_1.H @ W_out @ a_1)",
    )
    proof.prove(
        "So does the precision W of y, for a row.",
        "W_11",
        precision[0, 0],
        "1 / (s + r_1.H @ Sigma_out @ r_1)",
    )
    proof.prove(
        "Average such a form, for any matrix B that is independent of the vector.",
        "q",
        algebra.expect(algebra.conj(A[0]) @ B @ A[0], A[0], 1 / n),
        "tr(B) / n",
    )
    proof.let(
        "In a large system each form equals its mean, and one row or column changes no trace. With "
        "τ = tr Σ/n, the two identities give the LMMSE fixed point τ = tr T/n, where:",
        kind="assumed",
        W_kk="1 / (s + tau)",
        T="diag(1 / (1 / p + W_kk))",
    )
    proof.prove(
        "State evolution iterates that very map, so the two have the same fixed points.",
        "tau_next",
        proof.results["tau_next"],
        "tr(T) / n",
    )
    proof.refute(
        "An often-quoted form divides by the size in the trace, but not in the sum over rows.",
        "tau_next",
        "sum(1 / (1 / p + n * W_kk)) / n",
    )
