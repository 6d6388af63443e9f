"""Monte Carlo beside the theory."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sbltheory import checks
from sbltheory.algorithms import METHODS, PreparedMatrix, solve
from sbltheory.errors import AssumptionError, ConvergenceWarning
from sbltheory.fields import Array, abs2
from sbltheory.matrices import Fixed
from sbltheory.model import Model
from sbltheory.prediction.curve import Columns, method_names, parse_sweep, predicted_columns, table
from sbltheory.prediction.methods import PREDICTORS
from sbltheory.prediction.request import decibels
from sbltheory.prediction.sweep import Group, Sweep

from .trials import run_trials

if TYPE_CHECKING:
    from pandas import DataFrame

# A built-in method's name, or a function from A and y to an estimate of x.
Estimator = str | Callable[[Array, Array], Any]


def simulate(
    model: Model,
    methods: str | Iterable[str] | Mapping[str, Estimator] | None = None,
    *,
    trials: int = 100,
    seed: int = 0,
    workers: int | None = None,
    progress: bool | None = None,
    require_theory: bool = False,
    **options: Any,
) -> "DataFrame":
    """Run estimators on draws of the model, and set their errors beside the predictions.

    Takes the sweeps and options of ``curve``. All methods and noise levels see the same draws, and
    the result does not depend on ``workers``. ``methods`` may map labels to built-in names or to
    functions ``f(A, y)`` that return an estimate of x, or an object with one as ``mean``.

    Returns
    -------
    DataFrame
        ``curve``'s table, plus ``simulated_mse``, ``simulated_stderr``, ``simulated_nmse_db``,
        ``simulated_median`` and ``failures``. Without a theory, ``mse`` is NaN and ``kind`` is
        ``"none"``, unless ``require_theory`` asks for the ``AssumptionError`` instead.
        Failed trials stay in the mean; one that gave no finite estimate counts as 0.

    Examples
    --------
    >>> import sbltheory as sbl
    >>> model = sbl.Model(sbl.priors.Gaussian(1), sbl.matrices.IID(100, 50), snr_db=10)
    >>> row = simulate(model, "lmmse", trials=200).iloc[0]
    >>> bool(abs(row.simulated_mse - row.mse) < 4 * row.simulated_stderr)
    True
    """
    sweep, options = parse_sweep(model, {**options, "seed": seed})
    trials = checks.count("trials", trials)
    names = method_names(model, methods, options["iterations"])
    estimators: dict[str, Estimator] = {
        name: methods[name] if isinstance(methods, Mapping) else name for name in names
    }
    for estimator in estimators.values():
        if not callable(estimator):
            checks.choice("method", estimator, METHODS)
    results = {
        name: _theory(sweep, method, options, require_theory) for name, method in estimators.items()
    }

    groups = list(sweep.groups())
    trial = _Trial(groups, estimators, options, _prepare_fixed(model))
    outcomes = run_trials(trial, trials, seed=seed, workers=workers, progress=progress)
    power = np.empty(sweep.size)
    for group in groups:
        power[group.points] = group.model.power(options["target"])
    for columns, (errors, failed) in zip(
        results.values(), np.transpose(outcomes, (1, 3, 0, 2)), strict=True
    ):
        mse = errors.mean(axis=0)
        stderr = errors.std(axis=0, ddof=1) / np.sqrt(trials) if trials > 1 else np.nan * mse
        columns["simulated_mse"], columns["simulated_stderr"] = mse, stderr
        columns["simulated_nmse_db"] = decibels(mse, power)
        columns["simulated_median"] = np.median(errors, axis=0)
        columns["failures"] = failed.sum(axis=0).astype(int)
    return table(sweep, results)


def _theory(sweep: Sweep, method: Estimator, options: dict[str, Any], required: bool) -> Columns:
    if isinstance(method, str) and method in PREDICTORS:
        try:
            return predicted_columns(sweep, method, options)
        except AssumptionError:
            if required:
                raise
    missing = np.full(sweep.size, np.nan)
    return {"mse": missing, "nmse_db": missing, "kind": np.full(sweep.size, "none", object)}


def _prepare(model: Model, A: Array) -> PreparedMatrix:
    noise = model.noise_shape
    return PreparedMatrix(A, noise_cov=None if noise.is_flat else noise.values)


def _prepare_fixed(model: Model) -> PreparedMatrix | None:
    return _prepare(model, model.matrix.array) if isinstance(model.matrix, Fixed) else None


@dataclass(frozen=True, eq=False)
class _Trial:
    """One draw per model, estimated by every method at every noise level."""

    groups: list[Group]
    estimators: dict[str, Estimator]
    options: dict[str, Any]
    fixed: PreparedMatrix | None

    def __call__(self, rng: np.random.Generator) -> Array:
        """Squared error and failure flag, with shape (methods, points, 2)."""
        points = sum(len(group.points) for group in self.groups)
        outcome = np.empty((len(self.estimators), points, 2))
        target = self.options["target"]
        for group in self.groups:
            model = group.model
            A, x, unit_noise = model.sample_parts(rng)
            prepared, clean = self.fixed or _prepare(model, A), A @ x
            for point, noise_var in zip(group.points, group.noise_var, strict=True):
                y = model.observe(clean, unit_noise, noise_var)
                for row, (name, method) in enumerate(self.estimators.items()):
                    if isinstance(method, str):
                        mean, status = self._built_in(method, model, prepared, x, y, noise_var)
                    else:
                        mean, status = _users_own(name, method, A, y, x.shape)
                    is_finite = np.isfinite(mean).all()
                    error = mean - x if is_finite else x
                    stopped_as_asked = status == "max_iter" and self.options["iterations"]
                    failed = not (is_finite and (status == "converged" or stopped_as_asked))
                    outcome[row, point] = (
                        abs2(error if target is None else target @ error).mean(),
                        failed,
                    )
        return outcome

    def _built_in(
        self, method: str, model: Model, A: PreparedMatrix, x: Array, y: Array, noise_var: float
    ) -> tuple[Array, str]:
        iterations = self.options["iterations"]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimate = solve(
                A,
                y,
                method,
                prior=model.prior,
                noise_var=noise_var,
                field=model.field,
                support=x.any(axis=1) if method == "oracle" else None,
                max_iter=iterations,
                # State evolution describes the undamped iterations.
                damping=1.0 if iterations else None,
            )
        return estimate.mean, estimate.status


def _users_own(
    name: str, function: Callable[[Array, Array], Any], A: Array, y: Array, shape: tuple[int, ...]
) -> tuple[Array, str]:
    """Numerical breakdowns are failures; any other exception is a fault, and is raised."""
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            result = function(A.copy(), y.copy() if shape[1] > 1 else y[:, 0].copy())
    except (ArithmeticError, np.linalg.LinAlgError):
        return np.full(shape, np.nan), "diverged"
    mean = getattr(result, "mean", result)
    mean = np.asarray(result if callable(mean) else mean)
    if mean.shape != shape and (shape[1] > 1 or mean.shape != shape[:1]):
        wanted = shape if shape[1] > 1 else shape[:1]
        raise ValueError(f"methods[{name!r}] returned shape {mean.shape}, but x has shape {wanted}")
    return mean.reshape(shape), getattr(result, "status", "converged")
