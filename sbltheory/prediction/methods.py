"""The table of predictors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .. import checks
from ..equivalents import bp_variances, mean_field_variances
from ..matrices import IID
from ..model import Model
from ..priors import Gaussian
from .lmmse import lmmse, same_mean
from .message_passing import message_passing
from .oracle import oracle
from .request import Errors, Request


@dataclass(frozen=True)
class Predictor:
    """A method's theory, and what it can be asked."""

    errors: Callable[[Request], Errors]
    sweeps_rows: bool = True
    """Whether one request may hold several row counts of an i.i.d. matrix."""
    iterates: bool = False
    """Whether it predicts each iteration."""


PREDICTORS = {
    "lmmse": Predictor(lmmse),
    "oracle": Predictor(oracle),
    "amp": Predictor(partial(message_passing, algorithm="amp"), iterates=True),
    "vamp": Predictor(partial(message_passing, algorithm="vamp"), iterates=True),
    "bp": Predictor(partial(same_mean, variances=bp_variances), sweeps_rows=False),
    "save": Predictor(partial(same_mean, variances=mean_field_variances), sweeps_rows=False),
}


def default_method(model: Model, iterations: int | None = None) -> str:
    """LMMSE where it is optimal; otherwise the message passing that suits the matrix."""
    if isinstance(model.prior, Gaussian) and iterations is None:
        return "lmmse"
    return "amp" if isinstance(model.matrix, IID) else "vamp"


def predictor_for(method: str, iterations: int | None) -> Predictor:
    """Look a method up, and check that it can answer for that many iterations."""
    predictor = PREDICTORS[checks.choice("method", method, PREDICTORS)]
    if iterations is not None and not predictor.iterates:
        iterating = ", ".join(name for name, entry in PREDICTORS.items() if entry.iterates)
        raise ValueError(f'iterations is for {iterating}; "{method}" has only a final value')
    return predictor
