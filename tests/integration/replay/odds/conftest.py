from support.odds import exported_runs  # noqa: F401
