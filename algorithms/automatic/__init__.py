"""The default estimator."""

from ..method import Method

METHODS: dict[str, Method] = {}
