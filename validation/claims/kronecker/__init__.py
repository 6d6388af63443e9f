"""Claims on Kronecker-structured dictionaries."""
