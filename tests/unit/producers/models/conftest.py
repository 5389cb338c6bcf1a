from support.model_fixtures import model_keys, name  # noqa: F401
