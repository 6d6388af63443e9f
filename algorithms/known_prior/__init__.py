"""Estimators that are told the prior and the noise."""
