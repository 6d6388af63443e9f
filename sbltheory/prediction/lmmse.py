"""The linear MMSE estimator, and BP and mean field, which share its mean."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..equivalents.families import require_linear, solve_equivalent
from ..errors import AssumptionError
from ..fields import KAPPA, Array, abs2
from ..matrices import Fixed, PartialDFT, Spectrum
from ..model import Model
from ..posterior import GaussianPosterior, flat_prior_mse
from ..priors import Gaussian
from .averaging import average
from .mismatched_lmmse import mismatched_lmmse
from .request import Errors, Request
from .separable import SeparablePosterior


def lmmse(request: Request) -> Errors:
    """Exact for a given matrix; for a family, its equivalent or else an average over draws."""
    model, target = request.model, request.target
    require_linear(model, "LMMSE theory")
    if request.assumed is not None and request.assumed_noise_var is not None:
        believed = replace(
            request, model=request.assumed, noise_var=request.assumed_noise_var, assumed=None
        )
        errors = mismatched_lmmse(request, believed.model, believed.noise_var)
        return replace(errors, reported_mse=lmmse(replace(believed, detailed=False)).mse)
    if isinstance(model.matrix, Fixed):
        return _exact(request, model.matrix)
    solution = None
    if model.matrix.is_self_averaging:
        solution = solve_equivalent(model, request.noise_var, request.n, target)
    if solution is None:
        return _averaged(request)
    # With equal variances the mean error depends on the spectrum alone.
    is_exact = isinstance(model.matrix, Spectrum | PartialDFT) and model.prior.covariance.is_flat
    errors = Errors(solution.mse(), "exact" if is_exact and target is None else "limit")
    if not request.detailed:
        return errors
    summary = solution.summary(model)
    extras = {name: getattr(summary, name) for name in ("log_det", "mutual_information", "scatter")}
    return replace(errors, per_component=summary.per_component, extras=extras)


def same_mean(request: Request, variances: Callable[[Model], Array]) -> Errors:
    """An estimator that converges to the LMMSE mean but reports its own ``variances``."""
    model, target = request.assumed or request.model, request.target
    if not isinstance(model.prior, Gaussian):
        raise AssumptionError(
            f'BP and mean field are predicted for a Gaussian prior, not {model.prior!r}; "vamp" '
            'and "lmmse" apply'
        )
    require_linear(model, "Gaussian message passing")
    weights = 1 if target is None else model.m * abs2(target).mean(axis=0)
    reported = [
        np.mean(weights * variances(model.replace(noise_var=noise_var)))
        for noise_var in request.believed_noise_var
    ]
    return replace(lmmse(request), reported_mse=np.array(reported))


def _posterior(model: Model, A: Array) -> GaussianPosterior:
    return GaussianPosterior(model.noise_shape.whiten(A), model.prior.covariance)


def _log_det_extras(model: Model, log_det_ratio: float) -> dict[str, float]:
    return {
        "log_det": log_det_ratio - model.prior.covariance.log_det(model.m),
        "mutual_information": KAPPA[model.field] * log_det_ratio,
    }


def _exact(request: Request, matrix: Fixed) -> Errors:
    model = request.model
    separable, prior = SeparablePosterior.of(model), model.prior.covariance
    if prior.is_flat and not (separable or request.detailed) and request.target is None:
        A = model.noise_shape.whiten(matrix.array)
        return Errors(flat_prior_mse(A, prior.diagonal.max(), request.noise_var), "exact")
    posterior = separable or _posterior(model, matrix.array)
    variances = posterior.variances(request.noise_var, request.target)
    errors = Errors(variances.mean(axis=1), "exact", variances[0])
    if not request.detailed:
        return errors
    extras = _log_det_extras(model, posterior.log_det_ratio(request.noise_var[0]))
    return replace(errors, extras=extras | {"scatter": 0.0})


def _averaged(request: Request) -> Errors:
    model, draws = request.model, []
    snr = 1 + model.signal_energy / max(
        request.noise_var.min(), 1e-30 * model.signal_energy, 1e-300
    )

    def sample(rng: np.random.Generator) -> tuple[Array, Array]:
        A, weight = model.matrix.sample_weighted(rng, model.field, snr)
        posterior = _posterior(model, A)
        variances = posterior.variances(request.noise_var, request.target)
        draws.append((weight, posterior.log_det_ratio(request.noise_var[0]), variances[0].mean()))
        return weight * variances, np.array(weight)

    work = 4.0 * model.n * model.m * min(model.n, model.m)
    errors = average(request, sample, np.ones(()), least=16, work=work)
    if not request.detailed:
        return errors
    weights, log_dets, means = np.transpose(draws)
    extras = _log_det_extras(model, float(np.average(log_dets, weights=weights)))
    return replace(
        errors, extras=extras | {"scatter": float(np.cov(means, aweights=weights)) ** 0.5}
    )
