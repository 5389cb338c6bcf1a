"""Roles that follow the log into the world."""
