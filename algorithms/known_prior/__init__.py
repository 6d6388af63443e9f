"""Estimators that are told the prior and the noise."""

from ..method import Method
from .amp import amp
from .lmmse import lmmse, oracle
from .vamp import vamp

METHODS = {
    "lmmse": Method(lmmse, "prior and noise"),
    "oracle": Method(oracle, "prior and noise"),
    "amp": Method(amp, "prior and noise"),
    "vamp": Method(vamp, "prior and noise"),
}
