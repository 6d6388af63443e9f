"""The theory of sparse Bayesian learning: predicted errors, and simulations that check them.

Describe a problem as a :class:`Model` or a :class:`DynamicModel`, then call :func:`predict` or
:func:`curve`. Estimators are in :mod:`sbltheory.algorithms`; Monte Carlo and the report are
in :mod:`sbltheory.validation`.
"""

import lazy_loader

__version__ = "0.1.0"

# The public names stand in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
