"""Crafter, a survival game with 22 achievements, on the back end for environments."""
