from support.pvz import pvz  # noqa: F401
