from support.console_files import play  # noqa: F401
