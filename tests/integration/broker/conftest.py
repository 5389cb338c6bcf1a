from support.consumers import on_log, reused_server  # noqa: F401
