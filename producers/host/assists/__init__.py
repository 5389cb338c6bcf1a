"""What acts for the player between its calls: plan mode's executor, and reflexes."""
