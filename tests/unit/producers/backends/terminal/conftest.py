from support.terminal_games import profile  # noqa: F401
