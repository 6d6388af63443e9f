"""The information form of the Kalman filter and smoother."""

from ...fields import Field
from ..engine.proof import Proof
from ..engine.unknowns import general, hermitian, real


def kalman(field: Field) -> Proof:
    model = {"f": general(2), "q": real(2), "A": general(2, 2), "s": real(), "y": general(2)}
    beliefs = {"mu": general(2), "J": hermitian(2), "Z": hermitian(2)}
    proof = Proof(field, **model, **beliefs, u=general(2), x=general(2))
    algebra, (u, x, y, A, s, q, mu, J, Z) = proof.algebra, proof.symbols("u x y A s q mu J Z")
    F = proof.let(
        "A state u with 2 entries has mean μ and precision J. The next is x = F u + w, where w has "
        "covariance Q, and y = A x + v measures it twice, with noise variance s.",
        Q="diag(q)",
        F="diag(f)",
    )
    transition = algebra.exponent(x - F @ u, 1 / q)
    predicted = algebra.integrate(algebra.exponent(u - mu, J) + transition, u)
    proof.prove(
        "Integrate u out of the joint density, and read off the precision of x.",
        "J_pred",
        algebra.natural(predicted, x)[0],
        "inv(Q + F @ inv(J) @ F.H)",
    )
    precision, pull = algebra.natural(predicted + algebra.exponent(y - A @ x, 1 / s), x)
    recursion = "inv(Q) {} inv(Q) @ F @ inv(J + F.H @ inv(Q) @ F) @ F.H @ inv(Q) + A.H @ A / s"
    proof.prove("Add the log-density of y.", "J_next", precision, recursion.format("-"))
    proof.prove(
        "Read off the pull, which is J_next times the filtered mean.",
        "h_next",
        pull,
        "J_pred @ F @ mu + A.H @ y / s",
    )
    proof.refute(
        "The middle term is a Schur complement, and cannot have a plus sign.",
        "J_next",
        recursion.format("+"),
    )
    proof.prove(
        "To smooth, let the data from x onwards carry the information Z on x. Integrate x out; "
        "this adds to the precision of u.",
        "B",
        algebra.natural(algebra.integrate(transition + algebra.exponent(x, Z), x), u)[0],
        "F.H @ Z @ inv(I + Q @ Z) @ F",
    )
    return proof
