"""The desktop back end on Windows."""
