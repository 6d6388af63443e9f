"""Each derivation starts from a log-density and fills a `Proof`."""
