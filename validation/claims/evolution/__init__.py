"""Claims about state evolution: other priors, outputs, mismatch and phase transitions."""
