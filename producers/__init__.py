"""Roles that add facts to the log."""
