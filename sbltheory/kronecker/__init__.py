"""What can be learned of the factors of a ``KroneckerProduct``, and how well."""

from .causes import identify_factors
from .coupling import Coupling, coupling
from .information import column_bounds, factor_information

__all__ = ["Coupling", "column_bounds", "coupling", "factor_information", "identify_factors"]
