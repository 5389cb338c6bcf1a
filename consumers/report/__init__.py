"""Reports that compare players: statistics over their runs, as tables, plots and files."""
