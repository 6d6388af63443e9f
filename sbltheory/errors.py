"""The library's exceptions and warnings."""


class AssumptionError(ValueError):
    """A formula's hypothesis fails for this model. The message says what does apply."""


class ConvergenceError(RuntimeError):
    """A prediction did not reach its stated accuracy, so no number is returned."""


class ConvergenceWarning(UserWarning):
    """An estimator stopped with a status other than ``"converged"``."""
