"""The variance recursion of Gaussian BP between pairs of components."""

from ..fields import Array


def pairwise_variance_sweep(
    energies: Array, diagonal: Array, messages: Array, prior: Array | float
) -> tuple[Array, Array, Array]:
    """One sweep from the precisions that each component i sends to each j, at [i, j].

    ``energies`` is ``|J_ij|²`` with a zero diagonal, and ``diagonal`` is that of ``AᴴA/noise_var``;
    it and the prior variances are columns. Returns the precision that each component receives in
    all, its variance without the message from j, and the next messages.
    """
    received = diagonal + messages.sum(axis=0)[:, None]
    cavities = prior / (1 + prior * (received - messages.T))
    return received, cavities, -energies * cavities
