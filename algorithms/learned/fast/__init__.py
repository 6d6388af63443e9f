"""Tipping and Faul's fast maximisation of the evidence."""

from .method import fast_sbl

__all__ = ["fast_sbl"]
