"""Predicted errors: one point, or a curve."""
