"""Published results, and conditions on them, that no other family of claims covers."""
