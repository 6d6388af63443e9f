"""Estimators that are told the prior and the noise."""

from ..method import Method
from .amp import amp, gamp, svd_gamp, utamp
from .bp import bp
from .gvamp import gvamp
from .lmmse import lmmse, oracle
from .save import save
from .vamp import vamp

METHODS = {
    "lmmse": Method(lmmse, "prior and noise"),
    "oracle": Method(oracle, "prior and noise"),
    "save": Method(save, "prior and noise", max_iter=10_000, tol=1e-7),
    "bp": Method(bp, "prior and noise", max_iter=5000),
    "amp": Method(amp, "prior and noise", max_iter=5000),
    "gamp": Method(gamp, "prior and noise", max_iter=5000),
    "svd-gamp": Method(svd_gamp, "prior and noise", max_iter=5000),
    "utamp": Method(utamp, "prior and noise", max_iter=5000),
    "vamp": Method(vamp, "prior and noise"),
    "gvamp": Method(gvamp, "prior and noise"),
}
