"""The least n / m for exact recovery without noise."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .. import checks
from ..errors import ConvergenceError
from ..fields import KAPPA, Array, Field
from ..model import choose_field
from ..numerics.quadrature import antiderivative
from ..outputs import Output
from ..priors import NonNegative, Prior, Sparse
from ..state_evolution.channel import Channel, prior_channel
from ..state_evolution.linear_steps import NEGLIGIBLE, UNIT_GAINS, IIDStep
from ..state_evolution.output_step import OutputStep
from ..state_evolution.replica import channel_information

_SCAN_STEP = 0.25


def threshold(
    prior: Prior,
    method: str = "amp",
    *,
    output: Output | None = None,
    field: Field | None = None,
    snapshots: int = 1,
) -> float:
    """The least ``n / m`` for exact recovery, on a large i.i.d. matrix without noise.

    ``method`` is ``"amp"`` for matched message passing (``"gamp"`` and ``"vamp"`` are the same),
    ``"optimal"`` for the best estimator, or ``"l1"`` for basis pursuit, which is kept non-negative
    for a ``NonNegative`` prior. The result is infinite if no number of measurements suffices.

    >>> from sbltheory import priors
    >>> [round(threshold(priors.BernoulliGaussian(0.1), m), 4) for m in ("optimal", "amp", "l1")]
    [0.1, 0.2076, 0.3288]
    """
    if not isinstance(prior, Prior) or isinstance(prior, Sparse):
        raise ValueError(
            "prior must be a law with a rate of its own, such as BernoulliGaussian(rate)"
        )
    if not isinstance(output, Output | None):
        raise ValueError(f"output must come from sbltheory.outputs, got {output!r}")
    checks.choice("method", method, ["amp", "gamp", "vamp", "optimal", "l1"])
    field, snapshots = (
        choose_field(field, prior=prior.is_complex),
        checks.count("snapshots", snapshots),
    )
    if method == "l1":
        if output is not None:
            raise ValueError('output cannot be used with "l1", which is for linear measurements')
        return _basis_pursuit(prior, field, snapshots)
    if getattr(output, "step", None):
        raise ValueError("output must be a Quantiser without a step, since the power varies with n")

    channel = prior_channel(prior, field, snapshots)
    power = channel.power + float(np.mean(prior.variances)) * abs(prior.unit_mean) ** 2
    one = np.ones(1)
    step = IIDStep(0 * one, UNIT_GAINS, one)
    linear = (
        step if output is None else OutputStep(0 * one, UNIT_GAINS, step, one, output, field, power)
    )

    def ratio_at(log_w: Array) -> Array:
        """The n / m at which w is a fixed point.

        The step's w falls as the inverse of that ratio, exactly so unless the output has a scale.
        """
        w = np.exp(log_w)
        mse = channel.mmse(w)
        ratio = np.where(mse > 0, linear.amp(mse) / w, 0)
        if output is None or output.is_scale_free:
            return ratio
        for _ in range(200):
            trial = np.maximum(ratio, 1e-100)
            ratio = np.where(mse > 0, trial * replace(linear, ratio=trial).amp(mse) / w, 0)
            if (np.abs(ratio - trial) <= 1e-12 * trial + 1e-100).all():
                return ratio
        raise ConvergenceError(f"the threshold for {output!r} did not converge")

    weakest = channel.rule.nodes.min()
    top = channel.faint_noise if output else 100 * channel.rule.nodes.max()
    # Far below the weakest component, the ratio only creeps towards its limit.
    log_w = np.arange(math.log(top), math.log(1e-12 * weakest), -_SCAN_STEP)
    log_w = np.append(log_w, math.log(NEGLIGIBLE * weakest))
    ratios = ratio_at(log_w)
    if output is not None and not output.is_continuous:
        # Finitely many bits fix x only if it is discrete, and if the output adds no noise itself.
        nearly, closer = linear.amp(np.array([1e-30, 1e-40]) * power)
        if ratios[-1] > 0 or closer > nearly / 2:
            return math.inf
    if method != "optimal":
        return _peak(ratio_at, log_w, ratios)
    if output is None or output.is_continuous:
        return float(ratios[-1])
    assert isinstance(linear, OutputStep)
    return _equal_energies(channel, linear, ratio_at, log_w[: ratios.argmax() + 1])


def _peak(f: Callable[[Array], Array], x: Array, values: Array) -> float:
    """The maximum of f, by zooming in on each local maximum of the scan that could be it."""
    best, inner = float(values.max()), values[1:-2]
    is_peak = (inner > values[:-3] * (1 + 1e-9)) & (inner >= values[2:-1]) & (inner > 0.9 * best)
    for centre in x[1:-2][is_peak]:
        for width in _SCAN_STEP / 8.0 ** np.arange(6):
            near = centre + width * np.linspace(-1, 1, 17)
            zoomed = f(near)
            centre, best = near[zoomed.argmax()], max(best, float(zoomed.max()))
    return best


def _equal_energies(
    channel: Channel, step: OutputStep, ratio_at: Callable[[Array], Array], log_w: Array
) -> float:
    """Where the uninformed branch's free energy rises to the entropy of a discrete prior."""
    from scipy.optimize import brentq

    entropy = channel_information(channel, np.zeros(1))[0]

    def output_integrand(log_leak: Array) -> Array:
        return np.exp(log_leak) * step.precision(np.exp(log_leak))

    def excess(log_w: float) -> float:
        w = np.exp([log_w])
        mse = channel.mmse(w)
        output = -antiderivative(output_integrand, math.log(mse[0]), np.log(NEGLIGIBLE * mse))
        return float(
            (channel_information(channel, w) + ratio_at(np.log(w)) * output - mse / w)[0] - entropy
        )

    if excess(log_w[-1]) <= 0:
        return float(ratio_at(log_w[-1:])[0])
    return float(ratio_at(np.array([brentq(excess, log_w[0], log_w[-1], xtol=1e-12)]))[0])


def _basis_pursuit(prior: Prior, field: Field, snapshots: int) -> float:
    """The minimax risk of soft thresholding, for groups of ``dimensions`` real numbers."""
    from scipy.optimize import brentq
    from scipy.special import gammaincc, poch

    rate = prior.rate * float(np.mean(prior.variances > 0))
    if rate == 1:
        return 1.0
    is_one_sided = isinstance(prior, NonNegative)
    if is_one_sided and (snapshots > 1 or field == "complex"):
        raise ValueError('"l1" with a NonNegative prior needs real data and one snapshot')
    if snapshots > 1 and not prior.couples_snapshots:
        raise ValueError('"l1" with several snapshots needs a prior whose support they share')
    dimensions = 2 * KAPPA[field] * snapshots
    false_share = (1 - rate) / (2 if is_one_sided else 1)

    def tail(power: int, level: float) -> float:
        """``E[‖z‖^power; ‖z‖ > level]`` for standard normal z."""
        moment = 2 ** (power / 2) * poch(dimensions / 2, power / 2)
        return float(moment * gammaincc((dimensions + power) / 2, level**2 / 2))

    def slope(level: float) -> float:
        return rate * level - false_share * (tail(1, level) - level * tail(0, level))

    level = brentq(slope, 0, 40 + math.sqrt(dimensions), xtol=1e-13)
    false_alarms = tail(2, level) - 2 * level * tail(1, level) + level**2 * tail(0, level)
    return float(rate * (dimensions + level**2) + false_share * false_alarms) / dimensions
