"""Lower bounds on the error of x, as methods of ``predict`` and ``curve``."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .. import checks
from ..errors import AssumptionError
from ..fields import KAPPA, Array, abs2
from ..matrices import IID, Correlated, Spectrum
from ..priors import BernoulliGaussian, Gaussian
from .bound_averages import likely_sizes, mean_bound, size_law
from .lmmse import lmmse
from .oracle import oracle
from .request import Errors, Request


def bayesian_bound(request: Request) -> Errors:
    """The inverse of the Bayesian information, which LMMSE attains."""
    _require_gaussian(request, "the Bayesian bound")
    return lmmse(request)


def hybrid_bound(request: Request) -> Errors:
    """x is random, and its variances are fixed; for a sparse prior those include the support."""
    _require_linear(request)
    return oracle(request)


def random_precision_bound(request: Request, shape: float, integrated: bool) -> Errors:
    """For Gamma precisions of this shape, with rates that keep the model's variances."""
    from ..bounds.signal import mean_precision

    _require_gaussian(request, "the bound for random precisions")
    model = request.model
    if not checks.number("shape", shape) > 1 or not model.prior.covariance.is_diagonal:
        raise ValueError("random precisions need independent components and a shape above 1")
    prior = Gaussian(model.prior.variances * (shape - 1) / mean_precision(model, shape, integrated))
    return lmmse(replace(request, model=model.replace(prior=prior)))


def unbiased_bound(request: Request) -> Errors:
    """For estimators that are unbiased at every x; infinite unless A determines what is asked."""
    _require_linear(request)
    m = request.model.m
    checks.dense_size("the law of the support's size", (m, 10))
    return _least_squares(request, np.ones(m, bool), (np.arange(m + 1) == m).astype(float))


def oracle_bound(request: Request) -> Errors:
    """For unbiased estimators that know the support. Shrinkage can go below it."""
    _require_linear(request)
    model = request.model
    possible = np.broadcast_to(model.prior.covariance.diagonal > 0, model.m)
    if not isinstance(model.prior, Gaussian | BernoulliGaussian):
        raise AssumptionError(f'"oracle-crb" is not given for {model.prior!r}; "unbiased-crb" is')
    return _least_squares(request, possible, size_law(request))


def _require_linear(request: Request) -> None:
    from ..bounds.setting import require_linear

    require_linear(request.model)


def _require_gaussian(request: Request, what: str) -> None:
    _require_linear(request)
    if not isinstance(request.model.prior, Gaussian):
        raise AssumptionError(
            f"{what} is given for a Gaussian prior, not {request.model.prior!r}; "
            'for a sparse one, "hybrid-crb" and "oracle-crb" apply'
        )


def _least_squares(request: Request, possible: Array, law: Array) -> Errors:
    """The mean of ``noise_var (A_Sᴴ A_S)⁻¹`` over uniform supports whose size has this law."""
    from ..bounds.setting import require_parameters

    model, target, m = request.model, request.target, request.model.m
    sizes, weights = likely_sizes(law)
    # The mean of an inverse Wishart matrix is finite only with more spare rows than this.
    reserve = 1 / KAPPA[model.field] - 1

    def errors_on(A: Array, support: Array) -> Array:
        require_parameters(len(support) * (2 if model.field == "complex" else 1))
        A = model.noise_shape.whiten(A[:, support])
        if target is not None:
            return _variances(A, target[:, support])[None]
        errors = np.zeros((1, m))
        errors[0, support] = _variances(A, np.eye(len(support)))
        return errors

    def scaled(unit: Errors) -> Errors:
        def times(values: Array, noise_var: Array) -> Array:
            return values * np.where(np.isinf(values), 1, noise_var)

        stderr = np.zeros(1) if unit.stderr is None else unit.stderr
        assert unit.per_component is not None
        entries = times(unit.per_component, request.noise_var[0])
        mse = times(unit.mse, request.noise_var)
        return Errors(mse, unit.kind, entries, stderr=stderr * request.noise_var)

    if isinstance(model.matrix, IID) and model.noise_shape.is_flat and possible.all():
        spare = request.n[:, None] - sizes - reserve
        shares = np.divide(
            sizes / m, spare, out=np.where(sizes, np.inf, 0 * spare), where=spare > 0
        )
        each = request.n * (shares @ weights)
        loadings = np.ones(m) if target is None else abs2(target).sum(axis=1)
        result = scaled(
            Errors(each * loadings.mean(), "exact", np.where(loadings, each[0], 0) * loadings)
        )
        return result if len(sizes) == np.count_nonzero(law) else replace(result, kind="limit")

    is_gaussian = isinstance(model.matrix, IID | Correlated)
    if is_gaussian or (isinstance(model.matrix, Spectrum) and model.n < m):
        # Every draw may have a finite bound while their mean has none.
        is_asked = possible if target is None else target[:, possible].any(axis=1)
        largest = min(sizes[-1], np.count_nonzero(possible))
        if largest and largest >= model.n - reserve and is_asked.any():
            return scaled(Errors(np.array([np.inf]), "exact", np.where(is_asked, np.inf, 0)))

    def alone(energies: Array) -> Array:
        return ((1 if target is None else abs2(target).sum(axis=0)) / energies)[None]

    work = 4.0 * model.n * float(weights @ sizes**2) + 100 * model.n * m
    return scaled(mean_bound(request, errors_on, law, possible, alone=alone, least=64, work=work))


def _variances(A: Array, rows: Array) -> Array:
    """The unbiased bound on each ``row @ x`` at unit noise; inf where A does not determine it."""
    from ..bounds import Information

    if not A.size:
        return np.zeros(len(rows))
    used = rows.any(axis=1)
    gradients, variances = rows[used] + 0.0, np.zeros(len(rows))
    if np.iscomplexobj(A) or np.iscomplexobj(rows):
        # Circular data give the real and imaginary parts of a linear function equal bounds.
        A, gradients = np.hstack([A, 1j * A]), np.hstack([gradients.real, -gradients.imag])
    if used.any():
        variances[used] = Information.from_root(A, accuracy=1e-14).crb_of(gradients)
    return variances


BOUNDS: dict[str, Callable[[Request], Errors]] = {
    "bayesian-crb": bayesian_bound,
    "hybrid-crb": hybrid_bound,
    "unbiased-crb": unbiased_bound,
    "oracle-crb": oracle_bound,
}
