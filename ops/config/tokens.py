"""The tokens that `longplay serve` and `longplay mcp --port` ask for."""

import hmac
import os
import re
import secrets
from pathlib import Path

from longplay.broker.system import disk, locks
from longplay.schemas.errors import UsageError

AGENT_VARIABLE = "LONGPLAY_AGENT_TOKEN"
_SERVE_VARIABLE = "LONGPLAY_SERVE_TOKEN"
_PATTERN = r"[A-Za-z0-9_.~-]{16,}"
_FORM = "16 or more letters, digits, '-', '_', '.' or '~'"


def from_environment(variable: str = _SERVE_VARIABLE) -> str | None:
    """The token that the user chose, if any."""
    token = os.environ.get(variable) or None
    if token and not re.fullmatch(_PATTERN, token):
        raise UsageError(f"Set {variable} to {_FORM}, such as the output of `openssl rand -hex 16`.")
    return token


def from_home(home: Path, read_only: bool) -> str:
    """The home's token, made on first use. Spectators get another, which opens no controls."""
    return _kept(home, "serve-read-only.token" if read_only else "serve.token", _SERVE_VARIABLE)


def agent_token(home: Path) -> str:
    """The token of an agent that connects over HTTP: the user's choice, or else the home's."""
    return from_environment(AGENT_VARIABLE) or _kept(home, "agent.token", AGENT_VARIABLE)


def meter_key(token: str) -> str:
    """The meter's key, which lasts as long as the agent's token and does not give that away."""
    return hmac.new(token.encode(), b"meter", "sha256").hexdigest()[:48]


def _kept(home: Path, name: str, variable: str) -> str:
    folder = home / "broker"
    path = folder / name
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with (folder / "token.lock").open("a") as lock:
            locks.lock(lock)
            if not (path.exists() and path.stat().st_size):  # A power cut can leave a new file empty.
                disk.write_private(path, f"{secrets.token_hex(24)}\n".encode())
        path.chmod(0o600)
        token = path.read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        raise UsageError(f"Cannot keep a token in {path}: {error.strerror}. Set {variable}.") from None
    if not re.fullmatch(_PATTERN, token):
        raise UsageError(f"{path} must hold {_FORM}. Delete it to get a new token.")
    return token
