from support.publishing import published, publisher  # noqa: F401
