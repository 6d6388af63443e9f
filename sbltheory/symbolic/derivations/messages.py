"""Mean-field and belief-propagation updates."""

from ...fields import Field
from ..engine.proof import Proof
from ..engine.unknowns import general, real
from .linear_model import MODEL, joint_density, linear_model


def mean_field(field: Field) -> Proof:
    proof = linear_model(field, mu_2=general(), v_2=real())
    algebra, (x, mu_2, v_2) = proof.algebra, proof.symbols("x mu_2 v_2")
    proof.let(MODEL, P="diag(p)")
    joint = joint_density(proof).exponent
    J, _ = algebra.natural(joint, x)
    proof.prove("Read the posterior precision off ln p(x, y).", "J", J, "A.H @ A / s + inv(P)")
    exact_mean, exact_cov = algebra.moments(joint, x)
    [mean], [[variance]] = algebra.moments(algebra.expect(joint, x[1], v_2, mu_2), x[0])
    proof.prove(
        "Average ln p(x, y) over the belief N(mu_2, v_2) in x_2. What is left is quadratic in x_1, "
        "with this variance, which ignores v_2.",
        "v_1",
        variance,
        "1 / (abs2(a_1) / s + 1 / p_1)",
    )
    proof.prove("Read off its mean.", "mu_1", mean, "v_1 * a_1.H @ (y - a_2 * mu_2) / s")
    proof.bind(m_2=exact_mean[1], J_12=J[0, 1], Sigma_22=exact_cov[1, 1])
    proof.prove(
        "The exact posterior mean m is a fixed point of that update.",
        "m_1",
        exact_mean[0],
        "v_1 * a_1.H @ (y - a_2 * m_2) / s",
    )
    proof.prove(
        "So the actual error is the posterior covariance Σ, which exceeds the reported variance "
        "unless the columns are orthogonal.",
        "Sigma_11",
        exact_cov[0, 0],
        "v_1 + v_1**2 * abs2(J_12) * Sigma_22",
    )
    proof.refute("The reported variance is no bound on the error.", "Sigma_11", "v_1")
    return proof


def bp(field: Field) -> Proof:
    row = {"a": general(), "b": general(2), "y": general(), "x": general(), "z": general(2)}
    messages = {"X": general(2), "V": real(2), "S_in": real(2), "H_in": general(2)}
    proof = Proof(field, **row, **messages, p=real(), s=real())
    algebra = proof.algebra
    a, b, y, x, z, X, V, S_in, H_in, p, s = proof.symbols("a b y x z X V S_in H_in p s")
    proof.let(
        "One measurement is y = a x + bᴴ z + v, with noise variance s. The two other components z "
        "send it the means X and the variances V.",
        c="s + b.H @ diag(V) @ b",
        r="y - b.H @ X",
    )
    factor = algebra.exponent(y - a * x - algebra.conj(b) @ z, 1 / s)
    factor += algebra.exponent(z - X, 1 / V)
    precision, pull = algebra.scalar_natural(algebra.integrate(factor, z), x)
    proof.prove(
        "Integrate z out. The message to x has this precision.", "S", precision, "abs2(a) / c"
    )
    proof.prove("Read off its pull, the precision times the mean.", "H", pull, "a.H * r / c")
    proof.refute("A stronger entry carries more precision, not less.", "S", "1 / (c * abs2(a))")

    prior = algebra.exponent(x, 1 / p)
    [mean], [[variance]] = algebra.moments(prior + algebra.exponent(x - H_in / S_in, S_in), x)
    proof.prove(
        "Multiply the prior N(0, p) by the messages from two other measurements. The message back "
        "has this variance.",
        "V_out",
        variance,
        "1 / (1 / p + sum(S_in))",
    )
    proof.prove("Read off its mean.", "X_out", mean, "V_out * sum(H_in)")
    mean, cov = algebra.moments(prior + factor, [x, *z])
    proof.prove(
        "With one measurement the graph is a tree. Inverting the whole 3 by 3 precision then gives "
        "the variance of BP's belief.",
        "v",
        cov[0, 0],
        "1 / (1 / p + S)",
    )
    proof.prove("It gives its mean too.", "mu", mean[0], "H / (1 / p + S)")
    return proof


def pairwise_bp(field: Field) -> Proof:
    shapes = {"x_i": general(), "x_j": general(), "J_ij": general(), "g": general(), "K": real()}
    proof = Proof(field, **shapes)
    x_i, x_j = proof.symbols("x_i x_j")
    exponent = proof.let(
        "Without the message from j, the belief in x_i has precision K and pull g. With the "
        "coupling J_ij, the terms of the log-density that hold x_i are:",
        f="kappa * (2 * Re(x_i.H * (g - J_ij * x_j)) - K * abs2(x_i))",
    )
    precision, pull = proof.algebra.scalar_natural(proof.algebra.integrate(exponent, x_i), x_j)
    proof.prove(
        "Integrate x_i out, which needs K above 0. The message to j has this precision.",
        "P",
        precision,
        "-(abs2(J_ij) / K)",
    )
    proof.prove("Read off its pull.", "G", pull, "-(J_ij.H * g / K)")
    proof.refute("A message is no density: its precision is negative.", "P", "abs2(J_ij) / K")
    return proof
