"""Work on past logs: verifying, forking, exporting, importing, archiving and publishing."""
