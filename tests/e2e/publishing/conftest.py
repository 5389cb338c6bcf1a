from support.publishing import press, published  # noqa: F401
