from support.toml_games import edited, start  # noqa: F401
