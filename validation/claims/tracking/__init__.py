"""Claims about the trackers."""
