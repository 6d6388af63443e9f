"""Laws of the unknown vector x. One object serves prediction, estimation and sampling."""

from .base import Prior
from .bernoulli_gaussian import BernoulliGaussian
from .constellation import PSK, QAM, Binary, Constellation
from .gaussian import Gaussian
from .mixture import GaussianMixture
from .non_negative import NonNegative
from .scale_mixtures import Laplace, StudentT
from .soft_threshold import SoftThreshold
from .sparse import Sparse

__all__ = [
    "PSK",
    "QAM",
    "BernoulliGaussian",
    "Binary",
    "Constellation",
    "Gaussian",
    "GaussianMixture",
    "Laplace",
    "NonNegative",
    "Prior",
    "SoftThreshold",
    "Sparse",
    "StudentT",
]
