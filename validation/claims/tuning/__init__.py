"""Claims about shrinkage and about the rules that learn hyperparameters."""
