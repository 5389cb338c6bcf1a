"""Warsim."""
