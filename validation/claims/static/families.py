"""One model for each of the three solvers of the equivalents."""

from functools import cache

import numpy as np
from scipy.linalg import toeplitz

import sbltheory as sbl
from sbltheory import matrices, priors

from .draws import profile

NOISE_VAR = 0.1
SETTING = f"The prior variances fall from 1 to 0.02, σ² = {NOISE_VAR} and n = m/2."
FAMILIES = {
    "correlated": "real with row and column correlations 0.5^|i−j| and 0.7^|i−j|",
    "banded": "real with a banded variance profile",
    "Haar": "complex Haar with squared singular values over one decade",
}


@cache
def models(m: int) -> dict[str, sbl.Model]:
    n, prior = m // 2, priors.Gaussian(profile(m))
    correlated = matrices.Correlated(toeplitz(0.5 ** np.arange(n)), toeplitz(0.7 ** np.arange(m)))
    offsets = np.subtract.outer(np.linspace(0, 1, n), np.linspace(0, 1, m))
    banded = matrices.VarianceProfile((0.2 + 2 * np.exp(-((offsets / 0.3) ** 2))) / n)
    haar = matrices.Spectrum(np.sqrt(np.geomspace(5, 0.5, n)), m)
    return {
        "correlated": sbl.Model(prior, correlated, noise_var=NOISE_VAR),
        "banded": sbl.Model(prior, banded, noise_var=NOISE_VAR),
        "Haar": sbl.Model(prior, haar, noise_var=NOISE_VAR, field="complex"),
    }
