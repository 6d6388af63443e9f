"""Laws of the unknown vector x. One object serves prediction, estimation and sampling."""

from .base import Prior
from .bernoulli_gaussian import BernoulliGaussian
from .gaussian import Gaussian
from .sparse import Sparse

__all__ = ["BernoulliGaussian", "Gaussian", "Prior", "Sparse"]
