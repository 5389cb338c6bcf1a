"""The provider-neutral request: what the context projection builds and `model.requested` hashes.

Fields at their default are left out of the hash, so a new optional field does not change old hashes.
"""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from longplay.schemas.base import Picture
from longplay.schemas.model import Call, Native

# The version of how a provider writes a request's body. Each `model.requested` records it. To change the body
# of a request that is already logged, raise it, and keep the old body for the old number.
WIRE = 2


class _Part(Struct, frozen=True, omit_defaults=True):
    """A part of a request, whose fields are left out where they have their default."""


class UserMessage(_Part, frozen=True, tag="user", tag_field="role"):
    """Words from the harness. Several may follow each other."""

    text: str
    pictures: tuple[Picture, ...] = ()
    observation: bool = False  # It shows the game.


class AssistantMessage(_Part, frozen=True, tag="assistant", tag_field="role"):
    """An earlier reply. One result for each of its calls follows it at once, in order."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    native: Native | None = None
    rebased: bool = False  # The tools or the messages before it are no longer those that it answered.
    clipped: int = 0  # If set, its reasoning is cut to about this many bytes, or dropped, as its API allows.


class ResultMessage(_Part, frozen=True, tag="tool", tag_field="role"):
    """The result of one call."""

    call_id: str
    name: str
    text: str
    pictures: tuple[Picture, ...] = ()
    is_error: bool = False


Message = UserMessage | AssistantMessage | ResultMessage


class OfferedTool(_Part, frozen=True):
    """A tool as a request offers it."""

    name: str
    description: str
    parameters: dict[str, Any]


class Request(_Part, frozen=True):
    """One request. Its messages start with a user message, and end with another or with a result."""

    system: str
    tools: tuple[OfferedTool, ...]
    messages: tuple[Message, ...]
    session: str  # Stable for a run: the provider's cache key.
    pinned: int = 0  # This many leading messages never change.
    search: bool = False  # The provider may use its own web search.
    wire: int = 1  # See WIRE.

    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()

    def pictures(self) -> list[Picture]:
        return [
            picture
            for message in self.messages
            if not isinstance(message, AssistantMessage)
            for picture in message.pictures
        ]
