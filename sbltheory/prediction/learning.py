"""The error of SBL while it learns its variances, and of GVAMP, by state evolution with memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..equivalents.families import linear_step
from ..errors import AssumptionError
from ..fields import Array, abs2
from ..matrices import Fixed
from ..priors import Gaussian, Prior
from ..state_evolution.channel import prior_channel
from ..state_evolution.linear_steps import RowStep, SpectrumStep
from ..state_evolution.memory.converged import converged
from ..state_evolution.memory.eigenvalues import Eigenvalues, compressed, marchenko_pastur
from ..state_evolution.memory.evolution import NoiseRule, Setting
from ..state_evolution.memory.population import Source
from ..state_evolution.memory.profile import Profile
from ..state_evolution.memory.rules import EM, ExpectationPropagation, MacKay
from ..state_evolution.memory.sampling import Runs, Sampler, standard_error
from ..state_evolution.recursion import fixed_point
from .lmmse import lmmse
from .mismatch import is_componentwise
from .request import Errors, Request
from .tested_matrix import TestedMatrix

# The estimators start a noise that they are not given at this share of the power of y.
_FIRST_NOISE = 0.1
# Beyond this ratio of signal to noise, or its inverse, rounding reaches the result.
_WIDEST_RATIO = 1e16
# With fewer effective modes than this, ‖y‖² differs widely from one draw to the next.
_LEAST_MODES = 8


def sbl(request: Request, rule: NoiseRule) -> Errors:
    """SBL with exact posteriors and the plain parallel update of EM or of MacKay."""
    model, assumed = request.model, request.assumed
    _check(request)
    if assumed is not None and np.any(assumed.prior.mean):
        raise AssumptionError("the prior that SBL starts from must have zero mean")
    spectrum, is_iid = _spectrum(request)
    learns_noise = "noise_var" in request.learn
    power = model.power()

    def point(noise_var: float, held: float) -> Runs:
        received = power * spectrum.mean / spectrum.ratio + noise_var
        start = np.array(received * spectrum.ratio / spectrum.mean)
        if assumed is not None:
            start = assumed.prior.covariance.diagonal
        elif learns_noise:
            held = _FIRST_NOISE * received
        renewal = (EM if rule == "em" else MacKay)(model.snapshots)
        setting = Setting(
            spectrum, model.snapshots, noise_var, held, renewal, rule if learns_noise else None
        )
        return _runs(request, setting, start, is_iid and not learns_noise and bool(start.all()))

    return _errors(request, point)


def gvamp(request: Request) -> Errors:
    """Expectation propagation with one variance per component, undamped."""
    model = request.model
    if request.learn:
        raise AssumptionError('"gvamp" learns nothing; "em-sbl" and "mackay-sbl" learn the noise')
    prior = (request.assumed or model).prior
    if isinstance(prior, Gaussian) and model.given_output is None:
        # A Gaussian prior stands for itself, so every iteration is the LMMSE estimate.
        errors = lmmse(replace(request, iterations=None))
        if request.iterations is None:
            return errors
        return replace(errors, history=np.tile(errors.mse, (request.iterations, 1)))
    _check(request)
    spectrum, _ = _spectrum(request)
    rule = ExpectationPropagation(prior, model.field, model.snapshots)

    def point(noise_var: float, held: float) -> Runs:
        setting = Setting(spectrum, model.snapshots, noise_var, held, rule)
        return _runs(request, setting, prior.covariance.diagonal, False)

    return _errors(request, point)


LEARNING: dict[str, Callable[[Request], Errors]] = {
    "em-sbl": partial(sbl, rule="em"),
    "mackay-sbl": partial(sbl, rule="mackay"),
    "gvamp": gvamp,
}


def _check(request: Request) -> None:
    """Refuse the models that the recursion does not describe."""
    model, assumed = request.model, request.assumed or request.model
    if model.given_output is not None:
        raise AssumptionError("learning curves are predicted only for a linear output")
    if not (model.prior.covariance.is_diagonal and assumed.prior.covariance.is_diagonal):
        raise AssumptionError(
            'learning curves need independent components, not a full covariance; "lmmse" applies'
        )
    if not is_componentwise(request, rtol=1e-9):
        raise AssumptionError("the assumed noise may differ from the true one only in its level")
    has_mean = bool(np.any(model.prior.mean) or np.any(assumed.prior.mean))
    if has_mean and (model.snapshots > 1 or request.target is not None):
        raise AssumptionError(
            "with a prior of non-zero mean the errors share a bias, so learning curves are "
            "predicted only for one snapshot and without a target"
        )
    if request.target is not None and isinstance(model.matrix, Fixed):
        raise AssumptionError(
            "the learning curve of a target depends on how it is aligned with a given matrix; "
            "leave out target, or use a family of matrices"
        )
    noises = np.append(request.noise_var, request.believed_noise_var)
    if not noises.all():
        raise AssumptionError("learning curves need noise_var > 0, both true and assumed")
    ratios = model.signal_energy / model.n / noises
    if ratios.max() > _WIDEST_RATIO or ratios.min() < 1 / _WIDEST_RATIO:
        raise AssumptionError("learning curves need an SNR within ±160 dB, both true and assumed")


def _spectrum(request: Request) -> tuple[Eigenvalues, bool]:
    """The eigenvalues of the whitened matrix, and whether its entries are i.i.d."""
    model, columns = request.model, request.model.matrix.column_covariance
    step = linear_step(model, request.noise_var, request.n)
    priors = [model.prior] + ([request.assumed.prior] if request.assumed else [])
    is_haar = model.matrix.linear_step(model.noise_shape, request.noise_var, request.n) is not None
    is_plain = all(prior.covariance.is_flat and not np.any(prior.mean) for prior in priors)
    gain = float(columns.diagonal.mean())
    if not (columns.is_flat and (is_haar or is_plain)):
        step = None
    if isinstance(step, RowStep) and len(step.gains.nodes) == 1 and not step.gains.zero_share:
        return marchenko_pastur(model.n / model.m, gain * step.mean_gain), True
    if not isinstance(step, SpectrumStep):
        step, gain = _tested_step(request, priors), 1.0
    return compressed(gain * step.gains.expand(step.gains.nodes), model.n, model.m), False


def _tested_step(request: Request, priors: list[Prior]) -> SpectrumStep:
    """The spectrum of a matrix that is generic, also towards the priors' profiles and means."""
    model, noise_var = request.model, request.noise_var
    tested = TestedMatrix(model, request.seed)
    step = tested.vamp_step(noise_var)
    squares = step.gains.nodes**2 @ step.gains.weights
    if model.m * step.mean_gain**2 < _LEAST_MODES * squares:
        raise AssumptionError(
            "a few singular values carry most of this matrix, as with entries of non-zero mean, "
            "so its learning curves differ from one signal to the next"
        )
    for prior in priors:
        tested.check_mean(prior)
        if not prior.covariance.is_flat:
            if prior is not model.prior:
                tested = TestedMatrix(model.replace(prior=prior), request.seed)
            channel = prior_channel(prior, model.field, model.snapshots)
            tested.check_profile(channel, fixed_point(channel, step), noise_var)
    return step


def _runs(request: Request, setting: Setting, start: Array, try_stationary: bool) -> Runs:
    model = request.model
    source = Source(
        model.prior, model.field, model.snapshots, Profile(model.prior.variances, start)
    )
    sampler = Sampler(setting, source, request.seed, request.samples)
    if request.iterations is None:
        return converged(sampler, try_stationary=try_stationary)
    return sampler.curve(request.iterations)


def _errors(request: Request, point: Callable[[float, float], Runs]) -> Errors:
    """Run every point of the request, and read the errors on x or on the target."""
    m, target = request.model.m, request.target
    loadings = None if target is None else abs2(target)

    def components(runs: Runs, by_cell: Array) -> Array:
        return np.broadcast_to(runs.profile.expand(by_cell), (*by_cell.shape[:-1], m))

    def total(runs: Runs, by_cell: Array) -> Array:
        if loadings is None:
            return by_cell @ runs.profile.shares
        return components(runs, by_cell) @ loadings.mean(axis=0)

    history, stderr, reported = [], [], []
    for noise_var, held in zip(request.noise_var, request.believed_noise_var, strict=True):
        runs = point(float(noise_var), float(held))
        mse = total(runs, runs.errors)
        history.append(mse.mean(axis=0))
        stderr.append(np.hypot(standard_error(mse), runs.systematic * history[-1]))
        reported.append(total(runs, runs.reported[:, -1].mean(axis=0)))
    per_component = None
    if request.detailed:
        per_component = np.array(components(runs, runs.errors[:, -1].mean(axis=0)))
        per_component = per_component if loadings is None else loadings @ per_component
    means, spreads = np.transpose(history), np.transpose(stderr)
    errors = Errors(means[-1], "heuristic", per_component, np.array(reported), spreads[-1])
    return replace(errors, history=means, history_stderr=spreads) if request.iterations else errors
