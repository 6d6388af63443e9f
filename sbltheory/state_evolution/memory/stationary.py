"""SBL's stationary point for an i.i.d. matrix and a held noise, without following the way there.

There ``p = (|r|² − w)₊``. The cavity estimate r is not Gaussian, because the other variances react
to the component; but ``z = r (1 + (w̃ − w) / |r|²)`` is x plus Gaussian noise of variance ω. Three
scalar equations fix w, w̃ and ω. They hold while the map from z to r is one-to-one (w̃ < 2w) and
the solution is stable.
"""

import numpy as np

from ...errors import ConvergenceError
from .coordinates import squared_norms
from .evolution import Run, Setting
from .population import Population

_ROUNDS = 400
# The sample makes the equations jump by one part in its size.
_TOLERANCE = 1e-4
_LARGEST_REACTION = 0.95
_LARGEST_INSTABILITY = 0.95


def stationary_point(setting: Setting, population: Population) -> Run:
    """The errors as a run of one iteration; ``ConvergenceError`` outside the valid region."""
    x, weights, count = population.x, population.weights, setting.snapshots
    ratio, gain = setting.eigenvalues.ratio, setting.eigenvalues.mean
    normal = population.normals[0] * np.sqrt(count / len(x))
    floors = np.array([setting.assumed_noise_var] * 2 + [setting.noise_var]) / gain
    state = floors + squared_norms(x) @ weights / count / ratio
    for _ in range(_ROUNDS):
        w, reacting_w, omega = state
        reaction = min(reacting_w - w, _LARGEST_REACTION * w)
        z = x + np.sqrt(omega) * normal
        threshold = (w + reaction) / np.sqrt(w)
        size = np.sqrt(squared_norms(z) / count)
        kept, size = size > threshold, np.maximum(size, threshold)
        r = (size + np.sqrt(size**2 - 4 * reaction)) / 2
        shrinkage = kept * (1 - w / r**2)
        # The slopes of the estimate along z and across it.
        along, across = kept * (r**2 + w) / (r**2 - reaction), shrinkage * r / size
        slope = (along + (len(x) - 1) * across) / len(x)
        errors = squared_norms(across * z - x) / count
        moments = np.array([w * shrinkage, reacting_w * slope, errors]) @ weights
        previous, state = state, floors + moments / ratio
        if np.abs(state / previous - 1).max() < _TOLERANCE:
            instability = (along**2 + (len(x) - 1) * across**2) @ weights / len(x) / ratio
            if reaction == reacting_w - w and instability < _LARGEST_INSTABILITY:
                return Run(
                    population.by_cell(errors)[None], population.by_cell(w * shrinkage)[None]
                )
            break
        if state[1] > 1e3 * state[0]:
            break
    raise ConvergenceError("the equations of SBL's stationary point have no stable solution here")
