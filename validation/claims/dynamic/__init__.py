"""Claims about tracking an AR(1) signal, and about learning its dynamics."""
