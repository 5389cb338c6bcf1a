"""The log as DuckDB tables."""

# Where the tables and their follower's snapshot are. The metrics read that, and must not load DuckDB.
FOLDER = "tables"
SNAPSHOT = "cursor.json"  # Every version shares the parts, so it must share this file too.
