"""The Gaussian posterior mean from products with A alone."""

import numpy as np

from sbltheory.fields import Array, abs2

from ..loop import energy
from ..prepared import PreparedMatrix

# Of the gradient, per component and in units of the preconditioner's standard deviation.
_TOLERANCE = 1e-7
_ROUNDING = 1e-14


def posterior_mean(
    matrix: PreparedMatrix,
    y: Array,
    variances: Array,
    noise_var: float,
    *,
    start: Array,
    kept: Array,
    steps: int,
) -> tuple[Array, bool]:
    """Conjugate gradients in least-squares form, and whether they converged within ``steps``.

    The preconditioner guesses that each component keeps the share ``kept`` of its variance.
    """
    scale = np.sqrt(variances * kept)
    z = np.divide(start, scale, out=np.zeros_like(start), where=scale > 0)
    floor = _TOLERANCE**2 * z.size + _ROUNDING**2 * energy(scale * matrix.apply_adjoint(y)) / (
        noise_var**2
    )
    residual = y - matrix.apply(scale * z)
    direction, last_size = np.zeros_like(z), np.inf
    for _ in range(steps):
        gradient = scale * matrix.apply_adjoint(residual) / noise_var - kept * z
        size = energy(gradient)
        if size <= floor:
            return scale * z, True
        direction, last_size = gradient + size / last_size * direction, size
        image = matrix.apply(scale * direction)
        length = size / (energy(image) / noise_var + np.sum(kept * abs2(direction)))
        z, residual = z + length * direction, residual - length * image
    return scale * z, False
