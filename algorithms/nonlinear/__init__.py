"""Message passing for non-linear outputs, with a known prior and noise."""

from ..method import Method
from .gamp import gamp
from .vamp import vamp

METHODS = {
    "auto": Method(vamp, "prior and noise"),
    "amp": Method(gamp, "prior and noise"),
    "gamp": Method(gamp, "prior and noise"),
    "vamp": Method(vamp, "prior and noise"),
}
