"""Formulas derived by exact algebra, evaluated against the numerical code."""
