"""A series of runs."""
