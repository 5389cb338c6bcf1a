"""Reports: statistics over scorecards."""
