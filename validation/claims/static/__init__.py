"""Claims about the static linear model y = A x + v."""
