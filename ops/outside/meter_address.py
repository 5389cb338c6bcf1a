"""Where a model's client finds the meter."""

PATH = "/meter"


def client_arguments(url: str, key: str, provider: str) -> dict[str, str]:
    """The arguments for the client of a provider's SDK. `url` is the endpoint's address, with no path."""
    version = "" if provider == "anthropic" else "/v1"  # Anthropic's client adds it by itself.
    return {"base_url": f"{url}{PATH}{version}", "api_key": key}
