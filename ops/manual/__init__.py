"""The manual in `docs/`: showing its pages, and generating their tables from the code."""
