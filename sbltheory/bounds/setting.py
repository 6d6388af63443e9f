"""The matrix and variances at which a model's bounds are taken."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks
from ..errors import AssumptionError
from ..fields import Array
from ..matrices import Fixed
from ..model import Model, checked_model
from ..priors import BernoulliGaussian, Gaussian
from .outer_products import TOLERANCE, stored_tolerance

# 1.2 GB of doubles, of which a factorisation holds several.
_MOST_PARAMETERS = 12_000


def require_parameters(count: int) -> None:
    """Refuse, before allocating, an information matrix too large to factor."""
    if count > _MOST_PARAMETERS:
        raise ValueError(
            f"the information would have {count:,} real parameters, over the limit of "
            f'{_MOST_PARAMETERS:,}; use fewer columns, or predict "bayesian-crb" or "hybrid-crb"'
        )


def require_linear(model: Any) -> None:
    """Refuse anything but a :class:`Model` with a linear output."""
    if checked_model(model).output is not None:
        raise AssumptionError(
            f"these bounds are for y = A x + v, not for {model.output!r}; predict applies"
        )


def require_noise(model: Model) -> None:
    """Refuse a model whose information on x is infinite."""
    if not model.noise_var > 0:
        raise AssumptionError("without noise the information on x is infinite; give noise_var > 0")


def sbl_variances(model: Model) -> Array:
    """The variance of each component when it is active; other priors than SBL's are refused."""
    prior = model.prior
    if not isinstance(prior, Gaussian | BernoulliGaussian) or not prior.covariance.is_diagonal:
        raise AssumptionError(
            f"the SBL model has independent Gaussian components, which {prior!r} does not; "
            "bounds.gaussian_information takes any covariance"
        )
    return np.broadcast_to(prior.variances, model.m)


@dataclass(frozen=True, eq=False)
class Setting:
    """A model with any random matrix and support drawn, and notes that say so."""

    model: Model
    given: Array
    """The matrix."""
    whitened: Array
    """The same, where the noise is white."""
    support: Array
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, model: Model, seed: int | np.random.Generator = 0, *, with_support: bool = True
    ) -> "Setting":
        require_linear(model)
        checks.dense_size("the information", (model.m, model.m))
        is_stream = isinstance(seed, np.random.Generator)
        rng = np.random.default_rng(seed if is_stream else checks.seed(seed))
        A, support = model.sample_matrix(rng), np.ones(model.m, bool)
        checks.moderate("the largest entry of each non-zero column", abs(A).max(axis=0), 60)
        notes = [f"The data are {model.field}."]
        if not isinstance(model.matrix, Fixed):
            notes.append(f"The matrix is one draw of {model.matrix!r}, with seed {seed}.")
        if with_support and isinstance(model.prior, BernoulliGaussian):
            support = model.prior.sample_support(rng, model.m)
            notes.append(f"The support is one draw, with {support.sum()} members and seed {seed}.")
        return cls(model, A, model.noise_shape.whiten(A), support, tuple(notes))

    @property
    def variances(self) -> Array:
        """Those of the SBL prior, which are 0 off the support."""
        return sbl_variances(self.model) * self.support

    @property
    def exact(self) -> Any:
        """The SymPy matrix, if the user gave one and no rounded noise covariance joins it."""
        return getattr(self.model.matrix, "exact", None) if self.model.noise_shape.is_flat else None

    @cached_property
    def tolerance(self) -> float:
        """The margin below which the outer products of the columns count as dependent."""
        return TOLERANCE if self.exact is not None else stored_tolerance(self.given)

    @property
    def rounding_note(self) -> list[str]:
        """A sentence, if the tolerance is coarser than usual."""
        note = f"The entries look rounded, so a margin below {self.tolerance:.0e} counts as 0."
        return [note] if self.tolerance > TOLERANCE else []


def hyperparameter_names(m: int) -> list[str]:
    """The parameters of the marginal model."""
    return [*(f"variances[{i}]" for i in range(m)), "noise_var"]
