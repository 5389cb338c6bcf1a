"""A nats-server configuration with three users: one for all, one for game hosts, one that only reads."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longplay.broker.connection import BLOBS, EVENTS
from longplay.schemas import events

USERS = ("longplay", "host", "viewer")

_READING = (
    "$JS.API.INFO",
    "$JS.API.STREAM.INFO.*",
    "$JS.API.STREAM.MSG.GET.*",
    f"$JS.API.CONSUMER.CREATE.{EVENTS}.>",
    f"$JS.API.CONSUMER.MSG.NEXT.{EVENTS}.*",
    f"$JS.API.CONSUMER.DELETE.{EVENTS}.*",
    f"$JS.API.DIRECT.GET.{BLOBS}.>",
    "longplay-alive.>",
)


@dataclass(frozen=True)
class Listen:
    """Where a server listens, and its TLS certificate and key."""

    host: str
    port: int
    certificate: Path | None = None
    key: Path | None = None


def server_config(
    name: str, listen: Listen, store: Path, max_bytes: int, passwords: dict[str, str], can_sync: bool
) -> str:
    """The configuration as JSON, which nats-server reads."""
    host_events = [f"longplay.*.{kind.lane}.host.{kind.kind}" for kind in events.written_by("host")]
    users: dict[str, dict[str, Any]] = {user: {"user": user, "password": passwords[user]} for user in USERS}
    users["host"]["permissions"] = {
        "publish": [*_READING, *host_events, "longplay-blob.>"],
        "subscribe": ["_INBOX.host.>", "longplay-alive.*.host", "longplay-overlay.>"],
        "allow_responses": True,
    }
    users["viewer"]["permissions"] = {
        "publish": _READING,
        "subscribe": ["_INBOX.viewer.>", "longplay-overlay.>"],
    }
    config: dict[str, Any] = {
        "server_name": name,
        "host": listen.host,
        "port": listen.port,
        "ping_interval": "10s",
        "jetstream": {"store_dir": str(store), "max_file_store": max_bytes, "max_memory_store": 64 * 2**20},
        # Clients can ask for an account's limit but not for the server's, so both are set.
        "accounts": {"longplay": {"jetstream": {"max_file": max_bytes}, "users": list(users.values())}},
    }
    if can_sync:
        config["jetstream"]["sync_interval"] = "always"
    if listen.certificate:
        config["tls"] = {"cert_file": str(listen.certificate), "key_file": str(listen.key)}
    return json.dumps(config, indent=2, ensure_ascii=False) + "\n"
