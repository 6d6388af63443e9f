"""The prior that ``auto`` learns: a spike at zero and a few zero-mean Gaussians."""

from typing import NamedTuple

import numpy as np

from sbltheory.fields import Array, abs2

_SPREAD = np.array([0, 0.1, 0.6, 2.3])
_ROUNDS = 2
_LEAST_COUNT = 1e-2
# A much narrower Gaussian than the noise on r would take the place of that noise.
_NARROWEST = 0.7


class Mixture(NamedTuple):
    """Snapshots share their component. The first variance is 0."""

    weights: Array
    variances: Array

    @classmethod
    def start(cls, rate: float, power: float) -> "Mixture":
        """A broad law with this share of non-zeros and this ``E|x|²``."""
        return cls(np.array([1 - rate, rate / 3, rate / 3, rate / 3]), _SPREAD * power / rate)

    def logs(self, energy: Array, noise_var: float, shape: float) -> Array:
        """The log density of each row of r with each component, up to a constant."""
        total = self.variances + noise_var
        logs = np.multiply.outer(-shape / total, energy)
        logs += (np.log(self.weights) - shape * np.log(total))[:, None]
        return logs

    def shares(self, energy: Array, noise_var: float, shape: float) -> Array:
        """The posterior probability of each component, (components, m)."""
        logs = self.logs(energy, noise_var, shape)
        logs -= logs.max(axis=0)
        shares = np.exp(np.maximum(logs, -200, out=logs), out=logs)
        shares /= shares.sum(axis=0)
        return shares

    def learn(self, r: Array, noise_var: float, kappa: float) -> "Mixture":
        """EM steps on ``r = x + noise``."""
        energy, mixture = abs2(r).mean(axis=1), self
        for _ in range(_ROUNDS):
            shares = mixture.shares(energy, noise_var, kappa * r.shape[1])
            counts = shares.sum(axis=1)
            variances = np.maximum(shares @ energy / counts - noise_var, _NARROWEST * noise_var)
            variances[0] = 0
            counts += _LEAST_COUNT
            mixture = Mixture(counts / counts.sum(), variances)
        return mixture

    def denoise(self, r: Array, noise_var: float, kappa: float) -> tuple[Array, Array]:
        """Posterior mean and variance of x."""
        energy = abs2(r)
        shares = self.shares(energy.mean(axis=1), noise_var, kappa * r.shape[1])
        gains = self.variances / (self.variances + noise_var)
        gain = gains @ shares
        doubt = np.einsum("ki,ki->i", shares, (gains[:, None] - gain) ** 2)[:, None]
        return gain[:, None] * r, gain[:, None] * noise_var + doubt * energy

    def log_density(self, r: Array, noise_var: float, kappa: float) -> float:
        """ln p(r)."""
        logs = self.logs(abs2(r).mean(axis=1), noise_var, kappa * r.shape[1])
        return np.logaddexp.reduce(logs).sum() - kappa * r.size * np.log(np.pi / kappa)
