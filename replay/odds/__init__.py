"""The chance to win: fitting it to past runs, and testing a rule for abandoning games."""
