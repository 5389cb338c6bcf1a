"""Playing the forks of `longplay credit`, apart from the home's log."""
