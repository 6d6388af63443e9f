"""The learned methods: which scheme and which rule each one combines, and its options."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from numpy.typing import ArrayLike

from sbltheory import checks

from ..known_prior.amp import Gamp, SvdGamp, Utamp
from ..known_prior.bp import MatrixBp
from ..known_prior.gvamp import FORMS, Gvamp, LargeSystemGvamp
from ..known_prior.save import InverseFree, sweeps
from ..loop import Schedule
from ..problem import Fit, Problem
from . import rules
from .coordinate_sweep import sweep
from .learning import Recipe, learn
from .mean_field import learn_by_mean_field

_EXACT = Recipe(Gvamp, is_exact=True)


def _method(recipe: Recipe) -> Callable[..., Fit]:
    return partial(learn, recipe)


em_sbl = _method(_EXACT)
mackay_sbl = _method(replace(_EXACT, rule=rules.mackay))
if_sbl = partial(learn_by_mean_field, InverseFree)
bp_sbl = _method(Recipe(MatrixBp, cools=True))
gamp_sbl = _method(Recipe(Gamp, cools=True))
svd_gamp_sbl = _method(Recipe(SvdGamp, cools=True))
utamp_sbl = _method(Recipe(Utamp, cools=True))


def fast_vb_sbl(problem: Problem, schedule: Schedule, keep_ratio: float = 1.0) -> Fit:
    """A component is kept if its cavity's SNR exceeds ``keep_ratio``; 1 maximises the evidence."""
    if not checks.number("keep_ratio", keep_ratio) >= 1:
        raise ValueError(f"keep_ratio must be at least 1, got {keep_ratio:g}")
    A = problem.matrix.unit_columns.all_entries
    return learn(replace(_EXACT, sweep=partial(sweep, A, keep_ratio=keep_ratio)), problem, schedule)


def save_sbl(
    problem: Problem,
    schedule: Schedule,
    order: str = "sequential",
    loading: float | None = None,
    hyperprior: ArrayLike | None = None,
    noise_hyperprior: ArrayLike | None = None,
) -> Fit:
    """Mean field over x, its variances and the noise."""
    loading = None if loading is None else checks.number("loading", loading)
    build = sweeps(order, loading, problem.matrix.m)
    if loading is None:
        return learn_by_mean_field(build, problem, schedule, hyperprior, noise_hyperprior)
    return learn(Recipe(build, cools=True), problem, schedule, hyperprior, noise_hyperprior)


def gvamp_sbl(
    problem: Problem,
    schedule: Schedule,
    form: str = "large-system",
    hyperprior: ArrayLike | None = None,
    noise_hyperprior: ArrayLike | None = None,
) -> Fit:
    """Under the Gaussian prior of SBL, ``form="exact"`` is ``em_sbl``."""
    recipe = _EXACT if checks.choice("form", form, FORMS) == "exact" else Recipe(LargeSystemGvamp)
    return learn(recipe, problem, schedule, hyperprior, noise_hyperprior)
