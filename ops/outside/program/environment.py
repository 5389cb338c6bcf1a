"""The variables that an agent program gets, and the secrets that it must not get."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote, urlsplit

from longplay.broker.connection import Address
from longplay.producers.models.registry import PROVIDERS
from longplay.schemas.model import ModelSettings

_SHORTEST_PART = 8  # A shorter secret is looked for only as a whole value, or as an address's password.
_OWN_SECRETS = ("LONGPLAY_SERVE_TOKEN", "LONGPLAY_NOTIFY")
_OF_THE_BROKER = re.compile("LONGPLAY_|NATS_", re.IGNORECASE)
# With one of these, a metered agent could ask a model past the meter.
_PAST_THE_METER = re.compile(
    r"(ANTHROPIC|CLAUDE|(AZURE_)?OPENAI|CODEX|OPENROUTER|GEMINI|GOOGLE|MISTRAL|GROQ|XAI|DEEPSEEK|TOGETHER)"
    r"\w*_(KEY|TOKEN)$|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)|AWS_BEARER_TOKEN_BEDROCK",
    re.IGNORECASE,
)
_LOOPBACK = ("127.0.0.1", "localhost")


def passwords_in(address: Address) -> list[str]:
    """The passwords and tokens in a broker's address, both as written and as meant."""
    servers = map(urlsplit, address.servers)
    written = [secret for server in servers if (secret := server.password or server.username)]
    return list(dict.fromkeys([*written, *map(unquote, written)]))


def withheld(variables: Mapping[str, str], address: Address, agent: ModelSettings) -> list[str]:
    """The secrets that stay with Longplay: its own, the broker's and, with the meter, the providers' keys."""
    names = list(_OWN_SECRETS)
    if agent.metered:
        names += filter(None, [agent.api_key_env, *(one.key_variable for one in PROVIDERS.values())])
    values = (variables.get(name, "").strip() for name in names)
    return [*passwords_in(address), *filter(None, values)]


def inherited(variables: Mapping[str, str], address: Address, agent: ModelSettings) -> dict[str, str]:
    """The user's variables, less those that hold a withheld secret. Loopback goes through no proxy."""
    secrets = withheld(variables, address, agent)
    kept = {
        name: value
        for name, value in variables.items()
        if not (_OF_THE_BROKER.match(name) or _holds(value, secrets))
        and not (agent.metered and _PAST_THE_METER.match(name))
    }
    direct = ",".join(kept.get(name, "") for name in ("no_proxy", "NO_PROXY")).split(",")
    hosts = "*" if "*" in direct else ",".join(dict.fromkeys(filter(None, [*direct, *_LOOPBACK])))
    return {"PYTHONUNBUFFERED": "1"} | kept | {"no_proxy": hosts, "NO_PROXY": hosts}


def _holds(value: str, secrets: Iterable[str]) -> bool:
    return any(
        secret in value if len(secret) >= _SHORTEST_PART else value == secret or f"{secret}@" in value
        for secret in secrets
    )
