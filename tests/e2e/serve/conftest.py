from support.browser import site  # noqa: F401
