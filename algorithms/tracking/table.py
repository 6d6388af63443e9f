"""The trackers by name."""

from functools import partial

from sbltheory import checks

from .autoregression import Given
from .batch.fits import batch_em, batch_ml
from .exact.steps import CovarianceStep
from .method import TrackingMethod
from .online import filters
from .online.automatic import Automatic
from .online.engine import Engine, Told
from .online.extended import Extended
from .online.full import FullFilter
from .online.learner import Learner
from .online.least_mean_squares import LeastMeanSquares
from .online.prediction_error import PredictionError
from .online.rules import FORGETTING, MeanField, Scoring, checked_forgetting

_RULES: dict[str, type[MeanField | Scoring]] = {"scoring": Scoring, "mean-field": MeanField}


def _kalman(given: Given, depth: int) -> Engine:
    start = given.zeros()
    return Told(given, given.dynamics(), FullFilter(start, depth, CovarianceStep))


def _diagonal_kalman(given: Given, depth: int) -> Engine:
    start = given.zeros()
    return Told(given, given.dynamics(), filters.exact_diagonal(start, depth))


def _auto(given: Given, depth: int) -> Engine:
    return Automatic(given, depth) if given.learns else _kalman(given, depth)


def _learner(
    make_filter: filters.FilterMaker,
    update: str,
    given: Given,
    depth: int,
    *,
    learning_lag: int = 2,
    forgetting: float = FORGETTING,
) -> Engine:
    rule = _RULES[checks.choice("update", update, _RULES)]
    lag = checks.count("learning_lag", learning_lag, least=int(rule is Scoring))
    return Learner(given, make_filter, depth, rule, lag, checked_forgetting(forgetting))


def _dar_sbl(
    given: Given,
    depth: int,
    *,
    update: str = "scoring",
    learning_lag: int = 1,
    forgetting: float = FORGETTING,
) -> Engine:
    return _learner(
        filters.belief_propagation,
        update,
        given,
        depth,
        learning_lag=learning_lag,
        forgetting=forgetting,
    )


def _extended(
    second_order: bool, given: Given, depth: int, *, correlation_var: float = 0.1
) -> Engine:
    return Extended(given, depth, correlation_var, second_order=second_order)


def _nlms(given: Given, depth: int, *, step_size: float = 0.5) -> Engine:
    return LeastMeanSquares(given, step_size, 1.0)


def _pnlms(given: Given, depth: int, *, step_size: float = 0.5, least_gain: float = 0.01) -> Engine:
    return LeastMeanSquares(given, step_size, least_gain)


TRACKERS = {
    "auto": TrackingMethod(_auto),
    "kalman": TrackingMethod(_kalman, told="model", smooths="exactly"),
    "diagonal-kalman": TrackingMethod(_diagonal_kalman, told="model", smooths="by its chain"),
    "dar-sbl": TrackingMethod(_dar_sbl, smooths="by its chain", only_multiplies=True),
    "gs-kf": TrackingMethod(
        partial(_learner, filters.mean_field, "mean-field", learning_lag=1), smooths="by its chain"
    ),
    "em-kalman": TrackingMethod(partial(_learner, filters.full, "mean-field")),
    "scoring-kalman": TrackingMethod(partial(_learner, filters.full, "scoring")),
    "ekf": TrackingMethod(partial(_extended, False), told="prior and noise"),
    "soekf": TrackingMethod(partial(_extended, True), told="prior and noise"),
    "rpem": TrackingMethod(PredictionError),
    "batch-em": TrackingMethod(fit=batch_em),
    "batch-ml": TrackingMethod(fit=batch_ml),
    "nlms": TrackingMethod(_nlms, smooths="never"),
    "pnlms": TrackingMethod(_pnlms, smooths="never"),
}
