"""The table of predictors."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from .. import checks
from ..dynamic import predictors as dynamic
from ..dynamic.model import AnyModel, DynamicModel
from ..equivalents import bp_variances, mean_field_variances
from ..matrices import IID
from ..priors import Gaussian
from .bounds import BOUNDS
from .learning import LEARNING
from .lmmse import lmmse, same_mean
from .message_passing import message_passing, optimal
from .mismatch import lasso
from .oracle import oracle
from .request import Errors, Request

_SPECIAL_OPTIONS = ("iterations", "assumed", "learn", "penalty")


@dataclass(frozen=True)
class Predictor:
    """A method's theory, and what it can be asked."""

    errors: Callable[[Request], Errors]
    sweeps_rows: bool = True
    """Whether one request may hold several row counts of an i.i.d. matrix."""
    options: Collection[str] = ()
    """Which of ``iterations``, ``assumed``, ``learn`` and ``penalty`` it takes."""
    tracks: Callable[[Request], Errors] | None = None
    """Its theory for a dynamic model. Without one, it sees only the latest measurement."""

    def __call__(self, request: Request) -> Errors:
        if request.timing is None:
            return self.errors(request)
        return self.tracks(request) if self.tracks else dynamic.without_memory(self.errors, request)


_AMP = Predictor(partial(message_passing, is_amp=True), options=["iterations", "assumed"])

PREDICTORS = {
    "lmmse": Predictor(lmmse, options=["assumed"]),
    "oracle": Predictor(oracle),
    "optimal": Predictor(optimal, tracks=dynamic.no_bound),
    "amp": _AMP,
    "gamp": _AMP,
    "vamp": Predictor(partial(message_passing, is_amp=False), options=["iterations", "assumed"]),
    "bp": Predictor(partial(same_mean, variances=bp_variances), False, ["assumed"]),
    "save": Predictor(partial(same_mean, variances=mean_field_variances), False, ["assumed"]),
    "lasso": Predictor(lasso, options=["penalty"]),
    **{
        name: Predictor(f, False, ["iterations", "assumed", "learn"])
        for name, f in LEARNING.items()
    },
    **{
        name: Predictor(dynamic.needs_dynamics, options=["assumed"], tracks=f)
        for name, f in dynamic.TRACKING.items()
    },
    **{
        name: Predictor(f, tracks=dynamic.TRACKING_BOUNDS.get(name, dynamic.no_bound))
        for name, f in BOUNDS.items()
    },
}


def default_method(model: AnyModel, options: Mapping[str, Any]) -> str:
    """LMMSE for an estimator that takes it to be optimal; otherwise suitable message passing."""
    if isinstance(model, DynamicModel):
        return "kalman" if isinstance(model.prior, Gaussian) else "oracle-kalman"
    believed, is_linear = options["assumed"] or model, model.given_output is None
    if options["penalty"]:
        return "lasso"
    if isinstance(believed.prior, Gaussian) and is_linear and options["iterations"] is None:
        return "lmmse"
    if isinstance(model.matrix, IID):
        return "amp" if is_linear else "gamp"
    return "vamp"


def check_options(methods: Iterable[str], options: Mapping[str, Any]) -> None:
    """Refuse an option that none of the methods takes, since it would silently do nothing."""
    for option in _SPECIAL_OPTIONS:
        takers = [name for name, entry in PREDICTORS.items() if option in entry.options]
        if options[option] and not set(methods) & set(takers):
            raise ValueError(f"{option} is for {', '.join(takers)}, not for {', '.join(methods)}")


def predictor_for(method: str, options: Mapping[str, Any]) -> tuple[Predictor, dict[str, Any]]:
    """Look a method up, with the options that concern it; a bound beside it ignores the rest."""
    predictor = PREDICTORS[checks.choice("method", method, PREDICTORS)]
    ignored = set(_SPECIAL_OPTIONS) - set(predictor.options)
    return predictor, {name: value for name, value in options.items() if name not in ignored}
