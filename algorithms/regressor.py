"""``solve`` as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sbltheory.covariance import Covariance
from sbltheory.fields import Array
from sbltheory.posterior import GaussianPosterior

from .solve import solve

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        'SBLRegressor needs scikit-learn 1.6 or later: pip install "sbltheory[sklearn]"'
    ) from error


class SBLRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Sparse Bayesian linear regression with nothing to tune. Features need no scaling.

    Parameters
    ----------
    method, noise_var, max_iter, tol
        As in ``solve``. The method must be one that learns its prior.
    fit_intercept
        Whether to add a constant term, with a flat prior.

    Attributes
    ----------
    coef_, coef_std_
        Posterior means and standard deviations: (features,), or (targets, features) for several
        targets, which share their support and their noise level.
    intercept_, noise_var_, n_iter_
    estimate_
        What ``solve`` returned.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((100, 200))
    >>> y = 5 + 2 * X[:, 0] + 0.1 * rng.standard_normal(100)
    >>> mean, std = SBLRegressor().fit(X, y).predict(np.eye(1, 200), return_std=True)
    >>> mean.round(1), std.round(1)
    (array([7.]), array([0.1]))
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        noise_var: float | None = None,
        fit_intercept: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
    ) -> None:
        self.method = method
        self.noise_var = noise_var
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """X is (samples, features); y is (samples,) or (samples, targets)."""
        fewest = 2 if self.fit_intercept else 1
        design, targets = validate_data(
            self, X, y, dtype=float, y_numeric=True, multi_output=True, ensure_min_samples=fewest
        )
        targets = targets.astype(float)
        self._centre, level, self._level_share = np.zeros(design.shape[1]), 0.0, 0.0
        if self.fit_intercept:
            self._centre, level = design.mean(axis=0), targets.mean(axis=0)
            self._level_share = 1 / len(design)
            design, targets = _contrasts(design), _contrasts(targets)
        self.estimate_ = estimate = solve(
            design,
            targets,
            self.method,
            noise_var=self.noise_var,
            max_iter=self.max_iter,
            tol=self.tol,
        )
        self.coef_, self.coef_std_ = estimate.mean.T, np.sqrt(estimate.variance.T)
        self.intercept_ = level - self._centre @ estimate.mean
        self.noise_var_, self.n_iter_ = estimate.noise_var, estimate.iterations
        is_tall = len(design) > design.shape[1]
        self._design: Any = np.linalg.qr(design, mode="r") if is_tall else design.copy()
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The predictive mean and, if asked, the standard deviation of a new noisy target.

        That uses the full Gaussian posterior under ``estimate_.prior_variances``.
        """
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=float, reset=False)
        mean = rows @ self.coef_.T + self.intercept_
        if not return_std:
            return mean
        posterior = GaussianPosterior(self._design, Covariance(self.estimate_.prior_variances))
        (doubt,) = posterior.variances(np.array([self.noise_var_]), rows - self._centre)
        std = np.sqrt(doubt + self.noise_var_ * (1 + self._level_share))
        return mean, np.broadcast_to(std, mean.T.shape).T.copy()


def _contrasts(values: Array) -> Array:
    """n − 1 orthonormal combinations of the rows that ignore a constant.

    Unlike centring, this leaves the noise white and a constant column exactly zero.
    """
    differences, n = values[1:] - values[0], len(values)
    return differences - differences.sum(axis=0) / (n + np.sqrt(n))
