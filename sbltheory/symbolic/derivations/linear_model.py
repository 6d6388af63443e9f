"""The model ``y = A x + v`` with two measurements and two components."""

from ...fields import Field
from ..engine.gaussian import LogDensity
from ..engine.proof import Proof
from ..engine.unknowns import Shape, general, real

MODEL = (
    "Let y = A x + v, where A is 2 by 2 with columns a_1 and a_2, x is N(0, diag p) and v is "
    "N(0, s I)."
)


def linear_model(field: Field, **more: Shape) -> Proof:
    shapes = {"A": general(2, 2), "x": general(2), "y": general(2), "p": real(2), "s": real()}
    proof = Proof(field, **shapes, **more)
    A, p = proof.symbols("A p")
    proof.bind(a_1=A[:, 0], a_2=A[:, 1], p_1=p[0], p_2=p[1])
    return proof


def joint_density(proof: Proof) -> LogDensity:
    A, x, y, p, s = proof.symbols("A x y p s")
    return proof.algebra.log_density(x, p) + proof.algebra.log_density(y - A @ x, s)
