"""State evolution: message passing reduced to a scalar channel and a linear step, in turn."""
