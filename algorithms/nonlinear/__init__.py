"""Message passing for non-linear outputs, with a known prior and noise."""

from ..method import Method

METHODS: dict[str, Method] = {}
