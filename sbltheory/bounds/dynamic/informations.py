"""The informations of a dynamic model: on its parameters, and on its state."""

import math
from functools import cache

import numpy as np

from ... import checks
from ...covariance import Covariance
from ...dynamic.model import DynamicModel
from ...dynamic.queries import check_noise, query_of, times
from ...dynamic.recursion import Chain, error_roots
from ...errors import AssumptionError
from ...fields import KAPPA
from ...matrices import IID
from ...priors import Gaussian
from ..factor import Form
from ..fisher import Information
from ..marginal import information
from ..precision import EPS
from ..setting import Setting
from ..signal import on_signal
from . import formulas
from .parameters import Parameters

_FORMS = ("exact", "whittle", "hybrid", "large-system")


@information.register
def _(
    model: DynamicModel,
    *,
    steps: int | None = None,
    form: str | None = None,
    innovation: bool = False,
    shared_correlation: bool = False,
    seed: int = 0,
) -> Information:
    parameters = Parameters(model, steps, seed, innovation=innovation, shared=shared_correlation)
    return dynamic_information(parameters, form)


def dynamic_information(
    parameters: Parameters, form: str | None = None, tolerance: float | None = None
) -> Information:
    """For the whole record if there is a number of steps, and otherwise per step."""
    model, steps, notes = parameters.model, parameters.steps, list(parameters.notes)
    form = checks.choice("form", form or ("exact" if steps else "whittle"), _FORMS)
    if not model.noise_var:
        raise AssumptionError("the information on the dynamics needs noise; give noise_var > 0")
    law = parameters.f, parameters.p, model.noise_var, parameters.kinds
    is_held, error = parameters.is_held.copy(), 64 * EPS
    if form == "hybrid":
        matrix = formulas.hybrid(model.n, *law, steps)
        notes.append("These are the bounds of an observer who sees x, so they are not attained.")
    elif form == "whittle":
        if not model.is_constant:
            raise AssumptionError(
                "Whittle's information needs a constant matrix; give steps for the exact one"
            )
        matrix = (steps or 1) * formulas.whittle(parameters.matrices(1), *law)
    elif steps is None:
        raise ValueError(f'steps must be given for form="{form}"')
    elif form == "exact":
        if not model.is_constant:
            formulas.require_short(model.n, len(parameters.f), parameters.kinds, steps)
        matrix, error = formulas.exact(parameters.matrices(steps), *law, steps)
    else:
        if not isinstance(model.matrix, IID) or model.matrix_correlation:
            raise AssumptionError(
                'form="large-system" needs fresh i.i.d. matrices; "exact" applies to any'
            )
        matrix, is_held[model.m] = formulas.large_system(model.n, *law, steps), True
        notes = [note for note in notes if "matrix" not in note]
        notes.append("This is a heuristic limit for large matrices, with noise_var held known.")
    notes.append(
        f"It is the {form} information " + (f"of {steps} steps." if steps else "per step.")
    )

    @cache
    def pattern() -> Form:
        return parameters.structure(tolerance or parameters.setting.tolerance)

    matrix = KAPPA[model.field] * parameters.jacobian.T @ matrix @ parameters.jacobian
    has_pattern = form in ("exact", "whittle")
    found = Form((matrix + matrix.T) / 2, accuracy=error, pattern=pattern if has_pattern else None)
    result = Information(found, names=parameters.names, theta=parameters.values, notes=notes)
    return result.known(np.flatnonzero(is_held))


def recursive_information(
    model: DynamicModel, *, steps: int | None = None, lag: int | None = 0, seed: int = 0
) -> Information:
    """The Bayesian information on x at step ``steps − lag``, given ``steps`` measurements.

    Its inverse is the Kalman smoother's error covariance. A family of matrices or a sparse prior is
    drawn once; ``predict`` averages over them.

    >>> model = DynamicModel(Gaussian(1), [[1.0]], correlation=0.9, noise_var=1)
    >>> recursive_information(model, steps=50).crb().round(6)
    array([0.303568])
    """
    if not isinstance(model, DynamicModel):
        raise ValueError(f"model must be a sbltheory.DynamicModel, got {type(model).__name__}")
    query = query_of(model, float(times("steps", steps, [0])), float(times("lag", lag, [0])))
    if model.autocorrelation:
        raise AssumptionError('the recursion is for AR(1); predict(model, "bayesian-crb") applies')
    if math.isinf(query.steps) and not model.is_constant:
        raise ValueError("steps must be given: a draw of changing matrices has no steady state")
    if math.isinf(query.lag) and not math.isinf(query.steps):
        raise ValueError("lag must be a number here, to say which step of the record is meant")
    check_noise(model, model.noise_var)
    setting = Setting.of(model.static, seed)
    covariance = model.prior.covariance
    if not isinstance(model.prior, Gaussian):
        covariance = Covariance(setting.variances)
    chain = Chain(model.correlation, covariance)
    kept, A = np.flatnonzero(chain.variances), setting.given
    if not model.is_constant:
        A = model.sample_matrices(np.random.default_rng(seed), query.steps)
    rows = np.zeros((model.m, model.m), complex if model.field == "complex" else float)
    if kept.size:
        chain = chain.subset(kept)
        if not chain.covariance.eigenvalues.all():
            raise AssumptionError("a singular prior has infinite information; predict applies")
        ((_, root),) = error_roots(chain, A[..., kept] / math.sqrt(model.noise_var), [query])
        rows[np.ix_(kept, kept)] = np.linalg.inv(root)
    return on_signal(setting, rows, ~np.isin(np.arange(model.m), kept), is_root=True)
