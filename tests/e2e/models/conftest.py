from support.model_fixtures import model_keys  # noqa: F401
