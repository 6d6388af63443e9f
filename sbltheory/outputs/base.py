"""What every output provides."""


class Output:
    """The map g in ``y = g(A x + v)``."""
