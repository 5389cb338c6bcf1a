"""The chunks of a Chat Completions stream, assembled into one completion."""

import json
from typing import Any

from longplay.producers.models.api.stream import Assembler, Pieces, joined, stated_error
from longplay.producers.models.chat.reasoning import SIGNATURE
from longplay.producers.models.lenient_json import dig, loads, present, without
from longplay.producers.models.provider import Body

MODEL_FACING = False
_TEXT_FIELDS = ("reasoning_content", "reasoning", "refusal")


class ChatAssembler(Assembler):
    """Builds a completion. The stream is finished once it has a finish reason; the usage may follow that."""

    def __init__(self) -> None:
        self._message: Body = {"role": "assistant"}
        self._content: list[Any] = []
        self._details: list[Any] = []
        self._calls: list[_PartialCall] = []
        self._usage: Body = {}
        self._finish: Any = None
        self._error: Any = None
        self._tier: Any = None

    def add(self, event: Any) -> None:
        self._tier = dig(event, "service_tier") or self._tier
        choices = [choice for choice in _listed(dig(event, "choices")) if not dig(choice, "index")]
        choice = dig(choices, 0)
        # Moonshot puts the usage in the choice, and Groq in a field of its own.
        for usage in (dig(event, "x_groq", "usage"), dig(choice, "usage"), dig(event, "usage")):
            if isinstance(usage, dict):
                self._usage |= without(usage)
        if isinstance(delta := dig(choice, "delta"), dict):
            self._add_delta(delta)
        self._finish = dig(choice, "finish_reason") or self._finish
        self._error = stated_error(event) or dig(choice, "error")
        self.closed = event == "[DONE]" or bool(self._error)

    def whole(self) -> Body | None:
        if not (self._finish or self._error):
            return None
        message = self._message | present(
            content=self._content,
            reasoning_details=self._details,
            tool_calls=[call.whole() for call in self._calls],
        )
        choice = {"message": joined(message), "finish_reason": self._finish}
        return present(choices=[choice], usage=self._usage, error=self._error, service_tier=self._tier)

    def _add_delta(self, delta: Body) -> None:
        for name in _TEXT_FIELDS:
            if isinstance(piece := delta.get(name), str):
                self._message.setdefault(name, Pieces()).append(piece)
        for part in _listed(delta.get("content")):
            _add_part(self._content, part)
        for detail in _listed(delta.get("reasoning_details")):
            self._add_detail(detail)
        for call in _listed(delta.get("tool_calls")):
            self._add_to_calls(call)
        if annotations := _listed(delta.get("annotations")):
            self._message.setdefault("annotations", []).extend(annotations)
        if dig(delta, *SIGNATURE):
            self._message["extra_content"] = delta["extra_content"]

    def _add_detail(self, detail: Any) -> None:
        """Adds to `reasoning_details`. Text comes in pieces up to its signature, and all else whole."""
        kind = dig(detail, "type")
        if kind not in ("reasoning.text", "reasoning.summary"):
            self._details.append(detail)
            return
        name = kind.removeprefix("reasoning.")
        piece = detail.get(name) if isinstance(detail.get(name), str) else ""
        of_its_kind = (one for one in reversed(self._details) if dig(one, "type") == kind)
        block = next((one for one in of_its_kind if one.get("index") == detail.get("index")), None)
        if block is None or (piece and (block.get("signature") or block is not self._details[-1])):
            block = {"type": kind, name: Pieces()}
            self._details.append(block)
        block[name].append(piece)
        block |= present(**without(detail, name))

    def _add_to_calls(self, delta: Any) -> None:
        new = _PartialCall(delta)
        if new.index is not None:
            earlier = [call for call in self._calls if call.index == new.index]
        else:
            earlier = [call for call in self._calls if new.id and call.id == new.id] or self._calls
        if not earlier:
            self._calls.append(new)
        elif earlier[-1].is_followed_by(new):
            new.name = new.name or earlier[-1].name
            self._calls.append(new)
        else:
            earlier[-1].extend(new)


class _PartialCall:
    """A tool call so far, or one delta of it.

    Some servers give every call the same index or none. Some repeat the id or the name in every delta, and
    some give every delta a new id.
    """

    def __init__(self, delta: Any) -> None:
        name, arguments = dig(delta, "function", "name"), dig(delta, "function", "arguments")
        if not isinstance(arguments, str | None):
            arguments = json.dumps(arguments, ensure_ascii=False)
        self.index, self.id = dig(delta, "index"), dig(delta, "id")
        self.name = name if isinstance(name, str) else ""
        self.arguments: list[str] = [arguments] if arguments else []
        self.extra = present(extra_content=dig(delta, "extra_content"))
        self.named_again = False  # Its name came again after its arguments were complete.

    def is_followed_by(self, delta: "_PartialCall") -> bool:
        """Whether a delta in this call's place begins another call."""
        if not self.name or not (delta.name or self.named_again):
            return False
        new_id = bool(self.id and delta.id and delta.id != self.id)
        if delta.name and delta.name != self.name:
            return new_id or bool(self.arguments)
        opens = "".join(delta.arguments).lstrip().startswith("{")
        if new_id:
            return not delta.arguments or (opens and not self._awaits_value())
        return opens and self._is_complete() and not self._is_repeated_by(delta)

    def extend(self, delta: "_PartialCall") -> None:
        self.id = self.id or delta.id
        self.extra |= delta.extra
        if delta.name != self.name:
            self.name += delta.name
        elif not delta.arguments and self._is_complete():
            self.named_again = True
        if self.arguments == ["{}"] and "".join(delta.arguments).startswith("{"):
            self.arguments = delta.arguments  # It began with a placeholder.
        elif not self._is_repeated_by(delta):
            self.arguments += delta.arguments

    def whole(self) -> Body:
        function = {"name": self.name, "arguments": "".join(self.arguments)}
        return {"id": self.id, "type": "function", "function": function, **self.extra}

    def _is_repeated_by(self, delta: "_PartialCall") -> bool:
        """Whether the delta is the whole call again, as some servers end. It must not be played twice."""
        same = bool(delta.id) and delta.id == self.id and self._is_complete()
        return same and delta.arguments == ["".join(self.arguments)]

    def _awaits_value(self) -> bool:
        return "".join(self.arguments[-2:]).rstrip().endswith((":", ",", "["))

    def _is_complete(self) -> bool:
        ends_as_an_object = "".join(self.arguments[-2:]).rstrip().endswith("}")
        return ends_as_an_object and isinstance(loads("".join(self.arguments)), dict)


def _listed(value: Any) -> list[Any]:
    """A field that may be a list, one item, or empty, as a list."""
    if isinstance(value, list):
        return value
    return [] if value in (None, "") else [value]


def _add_part(parts: list[Any], part: Any) -> None:
    """Adds text, or one of Mistral's parts, which continues the last part if that is of its type."""
    last = parts[-1] if parts else None
    match part:
        case str(text) | {"type": "text", "text": str(text)}:
            if not isinstance(dig(last, "text"), Pieces):
                parts.append({"type": "text", "text": Pieces()})
            parts[-1]["text"].append(text)
        case {"type": "thinking"}:
            if dig(last, "type") != "thinking":
                parts.append({"type": "thinking", "thinking": []})
            parts[-1] |= without(part, "thinking")
            for inner in _listed(part.get("thinking")):
                _add_part(parts[-1]["thinking"], inner)
        case _:
            parts.append(part)
