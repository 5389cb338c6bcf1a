"""Local estimates of tokens, for what no server has counted yet."""

import math
import re

from longplay.schemas.base import Value
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import AssistantMessage, Message

_COSTLY_BYTES = b"0123456789" + bytes(range(128, 256))
_MESSAGE_TOKENS = 8  # Role markers and ids.
_WORD = re.compile(r"\w+")
_MISTRAL = re.compile("pixtral|mistral|ministral|magistral|devstral")


class Estimator(Value, frozen=True):
    """High estimates, for one model."""

    model: ModelSettings = ModelSettings("")
    bytes_per_token: float = 2.5
    picture_tokens: int = 0  # If set, every picture counts as this.

    def text(self, text: str) -> int:
        """The tokens of a message's text. Each digit, and each byte outside ASCII, counts as one."""
        data = text.encode()
        plain = len(data.translate(None, _COSTLY_BYTES))
        return int(plain / self.bytes_per_token) + len(data) - plain + _MESSAGE_TOKENS

    def message(self, message: Message) -> int:
        if isinstance(message, AssistantMessage):
            rest = sum(self.text(call.id + call.name + call.arguments) for call in message.calls)
        else:
            rest = sum(self.picture(picture.width, picture.height) for picture in message.pictures)
        return self.text(message.text) + rest

    def picture(self, width: int, height: int) -> int:
        """The tokens of a picture, by the model's family. Claude and most open models go by 28 pixels."""

        def patches(side: int) -> int:
            return math.ceil(width / side) * math.ceil(height / side)

        name = self.model.model.lower()
        if self.picture_tokens:
            return self.picture_tokens
        if self.model.provider in ("openai", "decisions") or name.startswith("openai/"):
            return max(int(patches(32) * 1.2), 85 + 170 * patches(512))
        if "gemini" in name:
            return max(1120, 258 * patches(768))
        return patches(16 if _MISTRAL.search(name) else 28)


def at_least(text: str) -> int:
    """A low estimate of a message. No tokenizer gets more than two words into a token, on average."""
    return 1 + len(_WORD.findall(text)) // 2
