"""What can be done with a run, as plain functions that print nothing and handle no signals."""
