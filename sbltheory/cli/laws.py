"""Priors and outputs by name, as in ``qam:16`` or ``outliers:0.05,10``."""

import contextlib
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from .. import outputs, priors

# The words in capitals stand for numbers.
PRIORS: dict[str, Callable[..., priors.Prior]] = {
    "binary": priors.Binary,
    "psk:ORDER": priors.PSK,
    "qam:ORDER": priors.QAM,
    "laplace": priors.Laplace,
    "student-t:DOF": priors.StudentT,
    "non-negative": priors.NonNegative,
}
OUTPUTS: dict[str, Callable[..., outputs.Output]] = {
    "sign": outputs.Sign,
    "probit:VARIANCE": outputs.Probit,
    "quantiser:BITS": outputs.Quantiser,
    "magnitude": outputs.Magnitude,
    "outliers:RATE,VARIANCE": outputs.Outliers,
}


def named_prior(text: str | None, rate: float | None, variances: ArrayLike = 1.0) -> priors.Prior:
    """Without a name, the Gaussian prior, or the Bernoulli-Gaussian one if there is a rate."""
    if text is None:
        return (
            priors.Gaussian(variances)
            if rate is None
            else priors.BernoulliGaussian(rate, variances)
        )
    make, numbers = _look_up("--prior", text, PRIORS)
    if make is priors.NonNegative:
        return make(1.0 if rate is None else rate, variances)
    if rate is not None:
        raise ValueError(f"--rate and --prior {text} cannot be used together")
    return make(*numbers, variances)


def named_output(text: str | None) -> outputs.Output | None:
    """None stands for the linear output."""
    if text is None:
        return None
    make, numbers = _look_up("--output", text, OUTPUTS)
    return make(*numbers)


def _look_up(option: str, text: str, table: dict[str, Any]) -> tuple[Any, list[float]]:
    name, *words = text.lower().replace(":", ",").split(",")
    for form, make in table.items():
        known, *slots = form.replace(":", ",").split(",")
        if name == known and len(words) == len(slots):
            with contextlib.suppress(ValueError):
                return make, [float(word) for word in words]
    raise ValueError(f"{option} must be one of {'; '.join(table)}; got {text!r}")
