from support.publishing import publisher, published  # noqa: F401
