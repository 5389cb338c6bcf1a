from support.pvz import level, pvz  # noqa: F401
