"""Exact algebra, Gaussian integrals, and the record of a proof."""
