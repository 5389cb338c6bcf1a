from support.consumers import hook, on_log, reused_server  # noqa: F401
