"""The interface that the solvers of the equivalents share."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..fields import KAPPA, Array
from ..model import Model
from .result import Equivalent


class Fluctuations(NamedTuple):
    """Standard deviations between complex matrices, and the stability number."""

    total: float
    per_component: Array
    stability: float


class Solution(ABC):
    """A solved equivalent at all points of a curve; the details are computed on request."""

    @abstractmethod
    def mse(self) -> Array:
        """The mean error at each point."""

    @abstractmethod
    def per_component(self, point: int) -> Array:
        """The error of each entry of x or of the target."""

    @abstractmethod
    def log_det_ratio(self, point: int) -> float:
        """``ln det(P J)``."""

    @abstractmethod
    def fluctuations(self, point: int) -> Fluctuations:
        """The finite-size scatter."""

    def summary(self, model: Model) -> Equivalent:
        """Everything, at the first point."""
        kappa = KAPPA[model.field]
        log_det_ratio = self.log_det_ratio(0)
        total, each, stability = self.fluctuations(0)
        return Equivalent(
            mse=float(self.mse()[0]),
            per_component=self.per_component(0),
            log_det=log_det_ratio - model.prior.covariance.log_det(model.m),
            mutual_information=kappa * log_det_ratio,
            scatter=total / kappa**0.5,
            component_scatter=each / np.sqrt(kappa),
            stability=stability,
            field=model.field,
        )
