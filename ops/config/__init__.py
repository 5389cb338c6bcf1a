"""What a user configures: the home, a run's settings, plugins and how a game is launched."""
