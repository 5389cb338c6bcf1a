"""Messages about runs, sent through Apprise."""
