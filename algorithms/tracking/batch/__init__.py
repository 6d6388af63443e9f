"""Learning the dynamics from a whole record."""
