"""Producers: the roles that add facts to the log, with the games and model providers that they drive."""
