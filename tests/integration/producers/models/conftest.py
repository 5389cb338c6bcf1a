from support.model_fixtures import model_keys, name, talk  # noqa: F401
