from support.terminal_games import profile, start  # noqa: F401
