"""Linear Gaussian models of any form: filtering, smoothing, fitting and information."""
