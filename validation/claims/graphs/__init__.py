"""Claims on the factor-graph engine, and on the fast methods that must agree with it."""
