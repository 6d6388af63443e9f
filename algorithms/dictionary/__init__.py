"""Learning a Kronecker-structured dictionary from tensor snapshots."""

from .learn import DICTIONARY_METHODS, learn_dictionary
from .matching import FactorMatch, match_factors
from .result import LearnedDictionary

__all__ = [
    "DICTIONARY_METHODS",
    "FactorMatch",
    "LearnedDictionary",
    "learn_dictionary",
    "match_factors",
]
