from support.model_fixtures import name  # noqa: F401
