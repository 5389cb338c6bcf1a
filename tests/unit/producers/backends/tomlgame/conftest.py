from support.toml_games import edited  # noqa: F401
