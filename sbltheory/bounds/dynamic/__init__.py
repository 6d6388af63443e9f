"""The informations of a dynamic model."""
