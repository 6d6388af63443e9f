"""The informations of SBL in which x is a parameter: fixed, Bayesian, hybrid and hierarchical."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..errors import AssumptionError
from ..fields import KAPPA, Array, Field, abs2, adjoint
from ..model import Model
from ..posterior import GaussianPosterior
from ..priors import BernoulliGaussian, Gaussian
from .factor import Form, nonzero
from .fisher import Information
from .precision import EPS, GOAL
from .setting import (
    Setting,
    hyperparameter_names,
    require_linear,
    require_noise,
    require_parameters,
)


def conditional_information(
    model: Model, *, support: ArrayLike | None = None, seed: int = 0
) -> Information:
    """The information on one snapshot's x, taken as fixed; the prior plays no part.

    With ``support`` (indices or a mask), the other components are known to be 0: the oracle bound.
    Complex x counts as its real parts, then its imaginary parts.

    >>> model = Model(Gaussian(1), [[1, 1, 0], [0, 0, 1]], noise_var=1)
    >>> conditional_information(model).crb(), conditional_information(model, support=[0]).crb()
    (array([inf, inf,  1.]), array([1., 0., 0.]))
    """
    setting = Setting.of(model, seed, with_support=False)
    is_known = np.zeros(model.m, bool)
    if support is not None:
        try:
            is_known[:] = True
            is_known[np.asarray(support) if np.size(support) else []] = False
        except IndexError:
            raise ValueError(f"support must be indices below {model.m}, or a mask") from None
    return on_signal(setting, _data_root(setting), is_known, is_root=True)


def bayesian_information(model: Model, *, seed: int = 0) -> Information:
    """The information on one snapshot's Gaussian x, in the data and the prior together.

    Its inverse bounds the error averaged over x, and LMMSE attains it.

    >>> model = Model(Gaussian(1), [[1, 1, 0], [0, 1, 1]], noise_var=1)
    >>> 8 * bayesian_information(model).crb().round(12)
    array([5., 4., 5.])
    """
    setting = Setting.of(model, seed)
    return _with_prior(setting, *_prior_root(setting))


def hybrid_information(model: Model, *, seed: int = 0) -> Information:
    """The information on one snapshot's random x, and on the fixed variances and noise.

    It is block diagonal. Its bounds on the variances are those of an observer who sees x, so they
    lie below the marginal bounds of :func:`information` and are not attained.
    """
    setting = Setting.of(model, seed)
    require_parameters(_signal_parameters(model) + model.m)
    values = np.append(setting.variances, model.noise_var)
    roots = np.sqrt(hybrid_counts(model)) / nonzero(values)
    names = hyperparameter_names(model.m)
    return _joined(bayesian_information(model, seed=seed), roots, names, values == 0)


def hybrid_counts(model: Model) -> Array:
    """The hybrid information on the logarithms of the variances and of ``noise_var``."""
    return KAPPA[model.field] * model.snapshots * np.append(np.ones(model.m), model.n)


def random_precision_information(
    model: Model,
    shape: float,
    rate: ArrayLike | None = None,
    *,
    integrated: bool = False,
    seed: int = 0,
) -> Information:
    """The information on one snapshot's x, and on precisions drawn from Gamma(shape, rate).

    By default ``rate`` is ``(shape − 1) variances``, so that x keeps the model's variances. With
    ``integrated``, x alone has the Student prior that results, which gives a tighter bound. For
    ``shape ≤ 2`` the information on the precisions diverges, so they are left out.
    """
    setting = Setting.of(model, seed)
    shape = checks.number("shape", shape)
    if not shape > (1 if rate is None else 0):
        raise ValueError(f"shape must be above 0, and above 1 unless rate is given; got {shape:g}")
    rates = (shape - 1) * setting.variances if rate is None else checks.powers("rate", rate, [0, 1])
    if rates.size not in (1, model.m):
        raise ValueError(f"rate has {rates.size} values, but the matrix has {model.m} columns")
    rates = np.broadcast_to(rates, model.m)
    has_precisions = not integrated and shape > 2
    require_parameters(_signal_parameters(model) + model.m * has_precisions)
    prior = np.sqrt(mean_precision(model, shape, integrated) / nonzero(rates))
    signal = _with_prior(setting, prior, rates == 0)
    if not has_precisions:
        return signal
    count = KAPPA[model.field] * model.snapshots
    roots = nonzero(rates) * np.sqrt((count + shape - 1) / ((shape - 1) * (shape - 2)))
    return _joined(signal, roots, [f"precisions[{i}]" for i in range(model.m)], rates == 0)


def mean_precision(model: Model, shape: float, integrated: bool) -> float:
    """The prior's information on a component whose precision is Gamma(shape, 1)."""
    posterior_shape = shape + KAPPA[model.field] * model.snapshots
    return shape * posterior_shape / (posterior_shape + 1) if integrated else shape


def lmmse_error(model: Model, x: ArrayLike, *, seed: int = 0) -> Array:
    """The mean squared error of each component of the LMMSE estimate, at one fixed x.

    It may lie on either side of the Bayesian bound, which holds for the average over x.
    """
    require_linear(model)
    x = checks.array("x", x, [1])
    if len(x) != model.m:
        raise ValueError(f"x has {len(x)} entries, but the matrix has {model.m} columns")
    A = model.noise_shape.whiten(model.sample_matrix(np.random.default_rng(checks.seed(seed))))
    posterior, centred = GaussianPosterior(A, model.prior.covariance), x - model.prior.mean
    # Noise reaches the estimate only along the left singular vectors.
    gains = posterior.mean(np.column_stack([A @ centred, posterior.svd.left]), model.noise_var)
    return abs2(gains[:, 0] - centred) + model.noise_var * abs2(gains[:, 1:]).sum(axis=1)


def _signal_parameters(model: Model) -> int:
    return model.m * (2 if model.field == "complex" else 1)


def _data_root(setting: Setting) -> Array:
    require_noise(setting.model)
    require_parameters(_signal_parameters(setting.model))
    return setting.whitened / np.sqrt(setting.model.noise_var)


def _prior_root(setting: Setting) -> tuple[Array, Array]:
    """A root of the prior precision or its diagonal, and the components that are known to be 0."""
    prior = setting.model.prior
    if isinstance(prior, BernoulliGaussian) or prior.covariance.is_diagonal:
        variances = setting.variances
        return nonzero(variances) ** -0.5, variances == 0
    if not isinstance(prior, Gaussian) or not prior.covariance.eigenvalues.all():
        raise AssumptionError(
            f"the Bayesian information needs a non-singular Gaussian prior, not {prior!r}"
        )
    return prior.covariance.whiten(np.eye(setting.model.m)), np.zeros(setting.model.m, bool)


def _precision(setting: Setting, prior: Array) -> Array:
    """``Aᴴ A / noise_var`` plus the prior precision, given as a root or its diagonal."""
    data = _data_root(setting)
    return adjoint(data) @ data + (np.diag(prior**2) if prior.ndim == 1 else adjoint(prior) @ prior)


def _with_prior(setting: Setting, prior: Array, is_known: Array) -> Information:
    """From the precision if that is accurate enough, else from its root, which is slower."""
    result = on_signal(setting, _precision(setting, prior), is_known, is_root=False)
    if not result.nullity and result.factor.worst_error < GOAL:
        return result
    root = np.vstack([_data_root(setting), np.diag(prior) if prior.ndim == 1 else prior])
    return on_signal(setting, root, is_known, is_root=True)


def on_signal(setting: Setting, values: Array, is_known: Array, *, is_root: bool) -> Information:
    names: list[str] = [f"x[{i}]" for i in range(setting.model.m)]
    if setting.model.field == "complex":
        values = np.block([[values.real, -values.imag], [values.imag, values.real]])
        values *= np.sqrt(2) if is_root else 2
        names = [f"{name}.{part}" for part in ("real", "imag") for name in names]
        is_known = np.tile(is_known, 2)
    result = Information(Form(values, is_root, 16 * EPS), names=names, notes=setting.notes)
    return result.known(np.flatnonzero(is_known))


def _joined(signal: Information, roots: Array, names: list[str], is_known: Array) -> Information:
    from scipy.linalg import block_diag

    own = np.diag(roots if signal.form.is_root else roots**2)
    form = replace(signal.form, values=block_diag(signal.form.values, own))
    result = Information(form, names=[*signal.names, *names], notes=signal.notes)
    return result.known(np.flatnonzero(np.append(signal.is_known, is_known)))


def posterior_precision(model: Model, seed: int) -> tuple[Array, Field]:
    """``Aᴴ A / noise_var`` plus the prior precision."""
    setting = Setting.of(model, seed)
    prior, is_known = _prior_root(setting)
    if is_known.any():
        raise AssumptionError("components of variance 0 have no posterior; drop their columns")
    return _precision(setting, prior), model.field
