"""A series of runs: its file, its definition, its log and the runner that plays it."""
