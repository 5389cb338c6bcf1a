"""Kept tables: the results of a projection as an SQL table that follows the log."""
