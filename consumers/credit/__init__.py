"""The credit of a run's stretches of play: the result, its arithmetic, its words and its page."""
