"""The log as DuckDB tables."""
