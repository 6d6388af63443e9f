"""What the SBL model says about its variances: scores, EM, and Fisher matrices."""

from ...fields import Field
from ..engine.gaussian import LogDensity
from ..engine.proof import Proof
from ..engine.ratio import Ratio
from .linear_model import MODEL, joint_density, linear_model


def _evidence(proof: Proof) -> tuple[LogDensity, LogDensity]:
    """The joint density of x and y, and that of y alone."""
    x, y = proof.symbols("x y")
    C = proof.let(MODEL, C="A @ diag(p) @ A.H + s * I")
    joint = joint_density(proof)
    precision, _ = proof.algebra.natural(proof.algebra.integrate(joint.exponent, x), y)
    proof.prove("Integrate x out, and read off the precision of y.", "W", precision, "inv(C)")
    # The same value in lowest terms keeps what follows small.
    proof.bind(W=proof.compute("inv(C)"))
    return joint, proof.algebra.log_density(y, C)


def score(field: Field) -> Proof:
    proof = linear_model(field)
    x, p, s = proof.symbols("x p s")
    joint, evidence = _evidence(proof)
    proof.let("For the first column, define:", S="a_1.H @ W @ a_1", Q="a_1.H @ W @ y")
    proof.prove(
        "Differentiate ln p(y) in p_1.", "g_1", evidence.diff(p[0]), "kappa * (abs2(Q) - S)"
    )
    proof.prove("Differentiate it in s.", "g_s", evidence.diff(s), "kappa * (abs2(W @ y) - tr(W))")
    mean, cov = proof.algebra.moments(joint.exponent, x)
    mean, cov = mean[0].reduced(), cov[0, 0].reduced()
    proof.prove("Read the posterior mean of x_1 off ln p(x, y).", "mu_1", mean, "p_1 * Q")
    proof.prove("Read off its variance.", "v_1", cov, "p_1 - p_1**2 * S")

    def averaged(value: Ratio) -> Ratio:
        return proof.algebra.expect(value.reduced(), x[0], cov, mean)

    proof.prove(
        "The posterior mean of the score of ln p(x, y) is the score of ln p(y).",
        "g_joint",
        averaged(joint.diff(p[0])),
        "g_1",
    )
    proof.prove(
        "EM sets p_1 to the posterior second moment, which is a step along the score.",
        "p_next",
        averaged(x[0] * proof.algebra.conj(x[0])),
        "p_1 + p_1**2 * g_1 / kappa",
    )
    proof.refute("The posterior variance cannot be left out.", "p_next", "abs2(mu_1)")
    return proof


def sbl_fisher(field: Field) -> Proof:
    proof = linear_model(field)
    A, x, y, p, s = proof.symbols("A x y p s")
    joint, evidence = _evidence(proof)
    [C], expect = proof.symbols("C"), proof.algebra.expect
    entries = {
        "J_11": ("twice in p_1", p[0], p[0], "kappa * (a_1.H @ W @ a_1)**2"),
        "J_12": ("in p_1 and p_2", p[0], p[1], "kappa * abs2(a_1.H @ W @ a_2)"),
        "J_1s": ("in p_1 and s", p[0], s, "kappa * abs2(W @ a_1)"),
        "J_ss": ("twice in s", s, s, "kappa * tr(W @ W)"),
    }
    for name, (how, first, second, formula) in entries.items():
        entry = -expect(evidence.diff(first).diff(second), y, C)
        proof.prove(f"Differentiate −ln p(y) {how}, and average over y.", name, entry, formula)
    hybrid = {
        "K_11": ("twice in p_1", p[0], p[0], "kappa / p_1**2"),
        "K_1s": ("in p_1 and s", p[0], s, "0"),
        "K_ss": ("twice in s", s, s, "2 * kappa / s**2"),
    }
    for name, (how, first, second, formula) in hybrid.items():
        entry = -expect(expect(joint.diff(first).diff(second), y, s, A @ x), x, p)
        sentence = f"Hybrid: differentiate −ln p(x, y) {how}, and average over both."
        proof.prove(sentence, name, entry.reduced(), formula)
    proof.refute("The hybrid information is that of an observer who sees x.", "J_11", "K_11")
    return proof
