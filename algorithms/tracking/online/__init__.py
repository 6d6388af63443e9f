"""Trackers that take one step at a time."""
