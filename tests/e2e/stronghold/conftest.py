from support.stronghold_display import display  # noqa: F401
