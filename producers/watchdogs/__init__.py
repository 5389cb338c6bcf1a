"""Watchdogs: rules over the log that act on a run."""
