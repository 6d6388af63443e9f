"""The prediction at one operating point."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import checks
from ..dynamic.model import AnyModel, DynamicModel, Record, one_step
from ..dynamic.queries import times
from ..fields import Array, Field
from ..matrices import IID, Fixed, PartialDFT, RowOrthogonal
from ..model import checked_model
from .methods import check_options, default_method, predictor_for
from .request import Kind, Request, decibels


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """A predicted error, and how far it can be trusted."""

    mse: float
    """Per entry of x, or of ``target @ x``."""
    nmse_db: float
    """``mse`` relative to the power of what is estimated."""
    per_component: Array
    reported_mse: float
    """What the estimator itself believes."""
    method: str
    kind: Kind
    """``"exact"``, ``"average"`` (sampled), ``"limit"`` (proved for large systems) or
    ``"heuristic"`` (supported by simulation or by a test on the matrix)."""
    stderr: float
    """The sampling error of ``mse``; 0 if nothing was sampled."""
    field: Field
    history: Array | None = None
    """With ``iterations``: entry k is the mse after k + 1 of them. With ``steps`` and
    ``lag=None``: the mse of each step of the record."""
    history_stderr: Array | None = None
    """Its sampling error, if it was sampled."""
    fragile: bool = False
    """For a tested matrix: whether some draws may fail, and raise the mean well above ``mse``."""
    scatter: float | None = None
    """For LMMSE: the standard deviation of ``mse`` between matrices of the family."""
    log_det: float | None = None
    """For LMMSE: ln det of the posterior precision."""
    mutual_information: float | None = None
    """For LMMSE: between Gaussian x and y, in nats per snapshot."""

    @property
    def best_iteration(self) -> int | None:
        """With ``iterations``: after how many of them the error is least."""
        return None if self.history is None else int(self.history.argmin()) + 1

    def __repr__(self) -> str:
        error = f" ± {self.stderr:.2g}" if self.stderr else ""
        reported = f", reported {self.reported_mse:.6g}" if self.reported_mse != self.mse else ""
        caution = "; fragile: failed draws may raise the mean" if self.fragile else ""
        return (
            f"{self.method}: mse {self.mse:.6g}{error} ({self.nmse_db:.2f} dB){reported}; "
            f"{self.kind}, {self.field}{caution}"
        )


def predict(
    model: AnyModel,
    method: str | None = None,
    *,
    assumed: AnyModel | None = None,
    target: ArrayLike | None = None,
    iterations: int | None = None,
    learn: str | Iterable[str] | None = None,
    penalty: float | None = None,
    seed: int = 0,
    samples: int | None = None,
    steps: int | None = None,
    lag: int | None = 0,
) -> Prediction:
    """Predict the mean squared error of an estimator.

    Parameters
    ----------
    method
        By default ``"lmmse"`` for a Gaussian prior, otherwise matched message passing from the
        uninformed start: ``"amp"`` for an i.i.d. family (``"gamp"`` with an output) and ``"vamp"``
        for the rest. For a dynamic model, ``"kalman"``, or ``"oracle-kalman"`` if it is sparse.
    assumed
        A model with the prior and the noise that the estimator believes, and the same matrix. An
        ``"-sbl"`` method starts from that prior and holds that noise, unless ``learn`` names
        ``"noise_var"``.
    penalty
        For ``"lasso"``: the weight in ``‖y − A x‖² / 2 + penalty Σ ‖x_i‖``.
    target
        A matrix B; the error is then that of ``B x``.
    iterations
        Stop after this many iterations, and give the error after each as ``history``.
    seed, samples
        For results of kind ``"average"``. By default sampling stops at a standard error of 0.5%
        or after a few seconds' work.
    steps, lag
        For a dynamic model: the error of x at step ``steps − lag``, given ``steps`` measurements.
        ``steps=None`` is the steady state. A negative lag forecasts; ``lag=None`` smooths fully,
        and gives the mean over the record.

    Raises
    ------
    AssumptionError
        If the method's theory does not hold for this model.

    Examples
    --------
    >>> from sbltheory import Model, matrices, priors
    >>> predict(Model(priors.BernoulliGaussian(0.2), matrices.IID(500, 1000), noise_var=2e-3))
    amp: mse 0.00136853 (-21.65 dB); limit, real
    """
    options = checked_options(
        model,
        assumed=assumed,
        learn=learn,
        penalty=penalty,
        target=target,
        iterations=iterations,
        seed=seed,
        samples=samples,
        steps=steps,
        lag=lag,
    )
    method = default_method(model, options) if method is None else method
    points = np.array([model.noise_var]), np.array([model.n])
    predictor, own_options = predictor_for(method, options)
    check_options([method], options)
    request = Request.of(model, *points, detailed=True, **own_options)
    errors = predictor(request)
    assert errors.per_component is not None
    mse = float(errors.mse[0])
    return Prediction(
        mse=mse,
        nmse_db=float(decibels(mse, model.power(request.target))),
        per_component=errors.per_component,
        reported_mse=mse if errors.reported_mse is None else float(errors.reported_mse[0]),
        method=method,
        kind=errors.kind,
        stderr=0.0 if errors.stderr is None else float(errors.stderr[0]),
        field=model.field,
        history=None if errors.history is None else errors.history[:, 0],
        history_stderr=None if errors.history_stderr is None else errors.history_stderr[:, 0],
        fragile=errors.fragile is not None and bool(errors.fragile[0]),
        **errors.extras,
    )


def checked_options(
    model: AnyModel,
    *,
    assumed: AnyModel | None = None,
    target: ArrayLike | None = None,
    iterations: int | None = None,
    learn: str | Iterable[str] | None = None,
    penalty: float | None = None,
    seed: int = 0,
    samples: int | None = None,
    steps: int | None = None,
    lag: int | None = 0,
) -> dict[str, Any]:
    """The options of :func:`predict`, as the fields of a request."""
    step, timing = checked_model(one_step(model)), {}
    if step is not model:
        timing = {"steps": times("steps", steps, [0]), "lag": times("lag", lag, [0])}
    elif steps is not None or not np.isscalar(lag) or lag != 0:
        raise ValueError("steps and lag are for a DynamicModel")
    learned = frozenset([learn] if isinstance(learn, str) else learn or ())
    for name in learned:
        checks.choice("learn", name, ["prior", "noise_var"])
    if assumed is not None:
        _check_assumed(model, assumed)
    return {
        "assumed": assumed,
        "noise_ratio": assumed.noise_var / model.noise_var if assumed and model.noise_var else None,
        "learn": learned,
        "penalty": None if penalty is None else float(checks.powers("penalty", penalty, [0])),
        "target": step.check_target(target),
        "iterations": None
        if iterations is None
        else checks.count("iterations", iterations, most=10**4),
        "seed": checks.seed(seed),
        "samples": None if samples is None else checks.count("samples", samples, least=2),
        **timing,
    }


def _check_assumed(model: AnyModel, assumed: AnyModel) -> None:
    if isinstance(model, DynamicModel) != isinstance(assumed, DynamicModel):
        raise ValueError(f"assumed must be a {type(model).__name__} too; use model.replace(...)")
    model, assumed = one_step(model), checked_model(one_step(assumed), "assumed")
    true, other = model.matrix, assumed.matrix
    is_same = repr(true) == repr(other)
    if is_same and isinstance(true, Fixed | Record) and isinstance(other, Fixed | Record):
        is_same = np.array_equal(true.array, other.array)
    elif is_same and true is not other and not isinstance(true, IID | PartialDFT | RowOrthogonal):
        # Families with parameters beyond their size are equal if they draw alike.
        ours, theirs = (kind.sample(np.random.default_rng(0), "complex") for kind in (true, other))
        is_same = np.array_equal(ours, theirs)
    if not is_same or repr(assumed.given_output) != repr(model.given_output):
        raise ValueError(
            "assumed must have the model's own matrix and output; use model.replace(...)"
        )
