from support.terminal_games import start  # noqa: F401
