from support.overlay import desktop, stack  # noqa: F401
