"""The exact filter and smoother for linear Gaussian models."""
