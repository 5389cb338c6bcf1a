"""Finding secrets in text, and replacing what would name the publisher's machines."""

import functools
import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from longplay.schemas.errors import LongplayError
from longplay.schemas.text import one_line

_REDACTED = "(secret)"

# A word begins here. In JSON within JSON, or in a coloured screen, a letter may end an escape.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[0-9\[]m))"
_END = r"(?![A-Za-z0-9])"
_OPAQUE = r"(?<![\w+/-])[\w+/-]{512,}"  # Base64, such as encrypted reasoning, holds short words by chance.
_CREDENTIAL = r"api[_-]?key|(?:access|auth|authorization)[_-]?token|secret|password|authorization"
_SECRETS = {
    "an API key": r"sk-[\w-]{20,}|AIza[\w-]{35}|(?:gsk_|xai-)[A-Za-z0-9]{40,}|A[KS]IA[A-Z0-9]{16}\b",
    "an access token": r"(?:hf|gh[pousr])_[A-Za-z0-9]{30,}|github_pat_\w{30,}|xox[abprs]-[\w-]{20,}"
    r"|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}|Bearer +(?=\S*\d)[\w.~+/-]{20,}",
    "a private key": r"BEGIN [A-Z ]{0,20}PRIVATE KEY[\s\S]*?(?:END [A-Z ]{0,20}PRIVATE KEY|\Z)"
    r"|S[UAO][A-Z2-7]{56}\b",
    "a webhook's token": r"hooks\.slack\.com/services/[\w/]{20,}"
    r"|discord(?:app)?\.com/api/webhooks/\d+/[\w-]{20,}",
    "a password in a URL": r"(?<=://)[^\s/@:\"]*:[^\s/@\"]+(?=@)|(?<=nats://)[^\s/@\"]+(?=@)",
    "a credential": rf"(?i:{_CREDENTIAL})\\*[\"']? ?[=:] ?\\*[\"']?(?=[\w.~+/-]*\d)[\w.~+/-]{{16,}}"
    r"|(?<=[?&])(?:key|token)=[\w.~+/%-]{16,}"
    rf"|(?<=-)(?:{_CREDENTIAL}|token)[ =][\"']?(?=[\w.~+/-]*\d)[\w.~+/-]{{16,}}",
}
_OCTET = r"\.\d{1,3}"
_PRIVATE_IP = (
    rf"(?:10{_OCTET}|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))"
)
_PRIVATE_NAME = r"(?:[a-z0-9-]{1,63}\.){1,6}(?:local|lan|internal|localdomain|home\.arpa|ts\.net)(?!\.?[\w(])"
_HOME = (
    r"(?:(?:/var)?/home|/Users)/\w[\w.@-]*"
    r"|[A-Za-z]:\\+(?:Users|home)\\+(?:[\w. '-]{1,40}(?=\\)|[\w.-]+)"
    r"|(?<=/)-(?:home|Users)-\w+"  # Claude Code names a project's folder after its path.
    rf"|{_START}/root(?![\w.-])"
)
_SHORTEST_IN_BINARY = 8  # Random bytes hold shorter names by chance.


class BlockedError(LongplayError):
    """Something must not be published. The message names its place, and never the thing itself."""


@dataclass(frozen=True)
class Private:
    """What is known to be private, beyond what looks so."""

    secrets: Mapping[str, str] = field(default_factory=dict)  # What each is, by its value.
    folders: Mapping[str, str] = field(default_factory=dict)  # What stands for each.
    hosts: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()  # Hosts whose names mean something else outside a URL.
    hide: tuple[str, ...] = ()  # More texts to replace.
    keep: tuple[str, ...] = ()  # A match that holds one of these stays.
    redact: bool = False  # Whether a secret is replaced, and so does not block.


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return address.is_loopback or address.is_unspecified


def has_word(text: str, word: str) -> bool:
    return re.search(_START + re.escape(word) + _END, text, re.IGNORECASE) is not None


def _any_of(texts: Iterable[str]) -> str:
    """A pattern for any of the texts, the longest first. With no text, it never matches."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


class Scrubber:
    """Cleans a bundle's values. One serves the whole bundle, so that a host keeps one alias throughout."""

    def __init__(self, private: Private) -> None:
        self.private = private
        self._aliases: dict[str, str] = {}
        shapes = "|".join(f"({pattern})" for pattern in _SECRETS.values())
        self._secrets = re.compile(rf"{_any_of(private.secrets)}|{_START}(?:{shapes})", re.ASCII)
        self._names = re.compile(
            rf"(?P<hidden>(?i:{_any_of(private.hide)}))"
            rf"|(?P<folder>{_any_of(private.folders)})(?![\w-])|(?P<home>{_HOME})|(?a:{_OPAQUE})"
            r"|(?P<email>(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,63}\.){1,6}[A-Za-z]{2,})"
            rf"|(?:(?<=://)|(?<=@))(?P<url>\[[0-9A-Fa-f:.]+\]|\d{{1,3}}(?:{_OCTET}){{3}}"
            rf"|(?i:{_any_of(private.words)})(?![\w.-]))"
            rf"|{_START}(?P<host>(?i:{_PRIVATE_NAME}|{_any_of(private.hosts - private.words)})"
            rf"|(?<!\d\.){_PRIVATE_IP}{_OCTET}{_OCTET}(?!\.\d)){_END}"
        )
        self._scrubbed = functools.lru_cache(4096)(self._scrub)  # Samples repeat their keys and most values.

    def value(self, value: Any, place: str, path: str = "") -> Any:
        """A JSON value with its texts and keys scrubbed. Raises BlockedError on a secret."""
        if isinstance(value, str):
            return self.text(value, f"{place}, in {path}")
        if isinstance(value, list):
            return [self.value(item, place, f"{path}[{at}]") for at, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        clean = {}
        for key, item in value.items():
            name = self.text(key, f"{place}, in a key of {path}")
            inner = f"{path}.{one_line(name, 40)}"
            if self._is_credential(key, item):
                self._block_unless_redacting("a credential", f"{place}, in {inner}")
                item = _REDACTED
            clean[name] = self.value(item, place, inner)
        return clean

    def text(self, text: str, place: str) -> str:
        """A text, scrubbed. Raises BlockedError on a secret."""
        clean, secret = self._scrubbed(text)
        if secret:
            self._block_unless_redacting(secret, place)
        return clean

    def alias(self, host: str) -> str:
        if is_loopback(host) or self._is_kept(host):
            return host
        return self._aliases.setdefault(host.lower().strip("[]"), f"host-{len(self._aliases) + 1}")

    def taints(self, data: bytes, place: str) -> bool:
        """Whether bytes that cannot be edited hold anything private. Raises BlockedError on a secret."""
        for run in re.findall(rb"[\t\n\r -~\x80-\xff]{%d,}" % _SHORTEST_IN_BINARY, data):
            text = run.decode(errors="replace")
            if secret := self._find_secret(text):
                self._block_unless_redacting(secret, place)
                return True
            for match in self._names.finditer(text):
                by_chance = match.lastgroup in ("email", "url") or len(match[0]) < _SHORTEST_IN_BINARY
                if not by_chance and self._replace(match) != match[0]:
                    return True
        return False

    def _is_kept(self, text: str) -> bool:
        return any(kept.lower() in text.lower() for kept in self.private.keep)

    def _is_credential(self, key: str, item: Any) -> bool:
        if not (isinstance(item, str) and len(item) >= 12) or self._is_kept(item):
            return False
        return re.search(rf"(?:{_CREDENTIAL})\Z", key, re.IGNORECASE) is not None

    def _block_unless_redacting(self, secret: str, place: str) -> None:
        if not self.private.redact:
            raise BlockedError(
                f"Nothing was written: {place}, holds {secret}. If it is real, revoke it, and add --redact "
                "to replace it. If not, add --keep with a part of it."
            )

    def _find_secret(self, text: str) -> str | None:
        """What the first secret in a text is, in words."""
        for match in self._secrets.finditer(text):
            if self._is_kept(match[0]):
                continue
            if match.lastindex:  # Each shape is a group. The known secrets are none.
                return list(_SECRETS)[match.lastindex - 1]
            return self.private.secrets[match[0]]
        return None

    def _scrub(self, text: str) -> tuple[str, str | None]:
        """The clean text, and what secret it held, if any."""
        if secret := self._find_secret(text):
            text = self._secrets.sub(lambda match: match[0] if self._is_kept(match[0]) else _REDACTED, text)
        return self._names.sub(self._replace, text), secret

    def _replace(self, match: re.Match[str]) -> str:
        found, kind = match[0], match.lastgroup
        if kind is None or self._is_kept(found):
            return found
        if kind in ("url", "host"):
            return self.alias(found)
        if kind == "folder":
            return self.private.folders[found]
        return "~" if kind == "home" else f"({kind})"
