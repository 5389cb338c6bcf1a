"""Model providers: each turns a provider-neutral `Request` into its own body, and the answer into a `Reply`.

To add one, write a file or a folder here with a subclass of `provider.Provider`, and give it one line in
`registry.py`. The class holds all that Longplay knows of the provider: its address, key, prices and search.
For a service that speaks Chat Completions, this `acme.py` is enough:

    from longplay.producers.models.chat.provider import ChatProvider

    MODEL_FACING = False  # No model reads this file's texts. Without it, they change every run's fingerprint.

    class AcmeProvider(ChatProvider):
        default_url = "https://api.acme.example/v1"
        key_variable = "ACME_API_KEY"

Its line in the registry is `"acme": "acme.AcmeProvider",`, and a user plays with `--model acme:NAME`.
For an HTTP API with JSON of its own, subclass `api.provider.ApiProvider`, as `openai.py` does.
For anything else, subclass `Provider` itself, as `command.py` does.
Give it a row in docs/reference/providers.md.
"""
