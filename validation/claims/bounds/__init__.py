"""Claims about bounds and identifiability."""
