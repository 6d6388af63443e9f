"""State evolution for a matrix with no theorem behind it, on the strength of tests."""

import numpy as np

from ..covariance import WHITE, Covariance
from ..errors import AssumptionError
from ..fields import Array, abs2, adjoint
from ..matrices import Fixed
from ..matrices.genericity import objection
from ..model import Model
from ..numerics.scale_rule import ScaleRule
from ..numerics.svd import SVD
from ..posterior import GaussianPosterior
from ..priors import BernoulliGaussian, Prior
from ..state_evolution.channel import Channel, extrinsic_variance
from ..state_evolution.linear_steps import RowStep, SpectrumStep

_PROFILE_LIMIT_DB = 1.0
# How far the gain on the prior's mean may be from that on a random vector, in standard deviations.
_MEAN_DEVIATIONS = 4


class TestedMatrix:
    """The user's array, or one draw of a family, once it has proved generic enough."""

    def __init__(self, model: Model, seed: int) -> None:
        self.model = model
        self.A = model.noise_shape.whiten(model.sample_matrix(np.random.default_rng(seed)))
        self._white = GaussianPosterior(self.A, WHITE)
        self._eigenvalues = self._white.svd.values**2
        if reason := objection(self._white.svd):
            raise self._refusal(reason)

    def _refusal(self, reason: str) -> AssumptionError:
        matrix = self.model.matrix
        name = "this matrix" if isinstance(matrix, Fixed) else repr(matrix)
        instead = '"lmmse" is an upper bound on the least possible error'
        if self.model.given_output is not None:
            instead = "simulate instead"
        elif isinstance(self.model.prior, BernoulliGaussian):
            instead = (
                '"oracle" is a lower bound on the least possible error and "lmmse" an upper bound'
            )
        return AssumptionError(f"state evolution does not apply to {name}: {reason}; {instead}")

    def check_rows(self) -> None:
        """A non-linear output also needs each entry of ``A x`` to be Gaussian, and all alike."""
        left, values, right = self._white.svd
        energies = abs2(self.A)
        rows = energies.sum(axis=1)
        reason = objection(SVD(adjoint(right), values, adjoint(left)))
        if reason:
            reason = f"its transpose fails the test, as {reason}"
        elif rows.std() > 0.3 * rows.mean() or (energies**2).sum() > 0.1 * rows @ rows:
            reason = "its rows are too sparse or too unequal"
        elif values[0] ** 2 > 0.2 * rows.sum():
            reason = "one singular value holds much of its energy, as with a non-zero mean"
        if reason:
            raise AssumptionError(
                f"state evolution for a non-linear output does not apply to this matrix: {reason}; "
                "simulate instead"
            )

    def check_mean(self, prior: Prior) -> None:
        """Only a matched linear estimator can subtract the prior's mean and forget it."""
        m, eigenvalues = self.model.m, self._eigenvalues
        if not (mean := np.broadcast_to(prior.mean, m)).any():
            return
        gain = eigenvalues.sum() / m
        deviation = np.sqrt(2 * max(eigenvalues @ eigenvalues / m / gain**2 - 1, 0) / m)
        relative = abs2(self.A @ mean).sum() / abs2(mean).sum() / gain
        if abs(relative - 1) > _MEAN_DEVIATIONS * deviation + 0.02:
            raise AssumptionError(
                f"the mean of the prior is aligned with this matrix: it gets {relative:.2g} "
                "times the gain of a generic vector"
            )

    def check_phases(self) -> None:
        """If A is real up to row and column phases, magnitudes confuse x with its conjugate."""
        energies = abs2(self.A)
        row, column = energies.sum(axis=1).argmax(), energies.sum(axis=0).argmax()
        turned = self.A * np.exp(-1j * np.angle(self.A[:, [column]]))
        turned *= np.exp(-1j * np.angle(turned[row]))
        if abs2(turned.imag).sum() < 0.1 * energies.sum():
            raise AssumptionError(
                "this matrix is real, so the magnitudes are the same for a complex x and for its "
                'conjugate; use a complex matrix, or field="real"'
            )

    def vamp_step(self, noise_var: Array) -> SpectrumStep:
        """The linear step for this spectrum."""
        return SpectrumStep(noise_var, ScaleRule(self._eigenvalues, self.model.m))

    def amp_step(self, noise_var: Array) -> RowStep:
        """The linear step for independent entries, if the spectrum is theirs."""
        n, m = self.A.shape
        rows = abs2(self.A).sum(axis=1)
        second_moment = rows @ rows + rows.sum() ** 2 / m
        edge = (np.sqrt(rows.max()) + np.sqrt(rows.sum() / m)) ** 2
        mismatch = abs(self._eigenvalues @ self._eigenvalues / second_moment - 1)
        if self._eigenvalues[0] > 1.2 * edge or mismatch > 0.05 + 3 / np.sqrt(n * m):
            raise AssumptionError(
                '"amp" needs independent zero-mean entries, but the singular values of this '
                'matrix are not theirs; "vamp" applies'
            )
        return RowStep(noise_var, ScaleRule(rows * n / m), np.full(len(noise_var), n / m))

    def variances(
        self, channel: Channel, w: Array, noise_var: Array, target: Array | None = None
    ) -> Array:
        """Errors (points, entries) of the exact linear step at the fixed point ``w``.

        There the estimator equals LMMSE with each component's extrinsic variance as its prior.
        Unlike the scalar channel, this knows how the matrix, the profile and a target align.
        """
        covariance = self.model.prior.covariance
        if covariance.is_flat:
            g = channel.extrinsic(w)
            relative_noise = np.divide(noise_var, g, out=np.zeros_like(g), where=g > 0)
            return g[:, None] * self._white.variances(relative_noise, target)
        rows = []
        for point, noise in enumerate(w):
            prior = covariance
            if covariance.is_diagonal:
                mmse = channel.per_component(noise)
                prior = Covariance(extrinsic_variance(mmse, noise, covariance.diagonal))
            rows.append(GaussianPosterior(self.A, prior).variances(noise_var[[point]], target)[0])
        return np.array(rows)

    def check_profile(self, channel: Channel, w: Array, noise_var: Array) -> None:
        """Refuse a power profile that lines up with the matrix, as a smooth one does with a DFT."""
        if self.model.prior.covariance.is_flat:
            return
        order = np.argsort(w)[np.count_nonzero(w == 0) :]
        if not order.size:
            return
        points = np.unique(order[[0, len(order) // 2, -1]])
        exact = self.variances(channel, w[points], noise_var[points]).mean(axis=1)
        with np.errstate(divide="ignore"):
            gap_db = np.abs(10 * np.log10(exact / channel.mmse(w[points]))).max()
        if gap_db > _PROFILE_LIMIT_DB:
            raise self._refusal(
                f"with this power profile its linear step is {gap_db:.1f} dB from that of a "
                "generic matrix"
            )
