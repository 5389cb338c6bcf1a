from support.consumers import hook  # noqa: F401
