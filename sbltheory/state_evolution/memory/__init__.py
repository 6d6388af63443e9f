"""State evolution with memory, for estimators that learn a prior for each component.

A learned prior depends on the matrix and the noise, so each iteration's effective noise is tied to
all earlier errors. The recursion follows a weighted sample of components through that history.
"""
