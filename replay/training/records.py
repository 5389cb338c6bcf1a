"""A row as the JSON that trainers read, with every text scrubbed."""

from collections.abc import Mapping
from typing import Any

from longplay.projections.scorecard import Scorecard
from longplay.replay.publishing.scrubber import Scrubber
from longplay.replay.training.conversation import ChatMessage, Image, ToolCall
from longplay.replay.training.rows import Row
from longplay.schemas.text import storable

Record = dict[str, Any]
SOURCE = "longplay"  # The value of each record's first field, by which a file is known to be a dataset.
_CONVERSATIONS = ("messages", "prompt", "completion")


class RecordMaker:
    """Makes the records of one run. They have pictures, so each content is a list of parts."""

    def __init__(self, card: Scorecard, scrubber: Scrubber, per_turn: bool) -> None:
        self._card, self._scrubber, self._per_turn = card, scrubber, per_turn

    def record(self, row: Row, paths: Mapping[Image, str]) -> Record:
        """Raises BlockedError on a secret."""
        card, turns = self._card, [turn for turn, _ in row.trained.values()]
        place = f"run {card.run}, the row that ends at turn {turns[-1]}"
        provenance = {
            "run": card.run,
            "game": card.game,
            "scenario": card.scenario,
            "seed": None if card.seed is None else str(card.seed),
            "model": card.model,
            "replied_by": sorted({model for _, model in row.trained.values()}),
            "score": None if card.score is None else float(card.score),
            "won": card.won,
            "valid": card.valid,
        }
        record: Record = {"source": SOURCE}
        record |= {name: self._clean(value, place, name) for name, value in provenance.items()}
        messages, names = [], dict[str, str]()
        for at, message in enumerate(row.messages):
            names |= {call.id: call.name for call in message.calls}
            written = self._message(message, names, place, f"messages[{at}]")
            weight = {"weight": int(at in row.trained)} if message.role == "assistant" else {}
            messages.append(written | weight)
        record["turns"] = turns
        if self._per_turn:
            record |= {"prompt": messages[:-1], "completion": messages[-1:]}
        else:
            record["messages"] = messages
        record["tools"] = [self._tool(tool, place) for tool in row.tools]
        parts = (part for message in row.messages for part in message.parts)
        return record | {"images": [paths[part] for part in parts if isinstance(part, Image)]}

    def _message(self, message: ChatMessage, names: Mapping[str, str], place: str, path: str) -> Record:
        content = [
            {"type": "text", "text": self._clean(part, place, path)}
            if isinstance(part, str)
            else {"type": "image"}
            for part in message.parts or ("",)  # Templates look at the first part.
        ]
        written: Record = {"role": message.role, "content": content}
        if message.reasoning:
            written["reasoning_content"] = self._clean(message.reasoning, place, path)
        if message.calls:
            written["tool_calls"] = [self._call(call, place, path) for call in message.calls]
        if message.role == "tool":
            written["tool_call_id"] = self._clean(message.answers, place, path)
            written["name"] = self._clean(names.get(message.answers, ""), place, path)
        return written

    def _call(self, call: ToolCall, place: str, path: str) -> Record:
        call_id, name, arguments = (
            self._clean(value, place, f"{path}.tool_calls") for value in (call.id, call.name, call.arguments)
        )
        return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}

    def _tool(self, tool: Record, place: str) -> Record:
        function = {name: self._clean(value, place, "tools") for name, value in tool.items()}
        return {"type": "function", "function": function}

    def _clean(self, value: Any, place: str, path: str) -> Any:
        return self._scrubber.value(_loadable(storable(value)), place, path)


def _loadable(value: Any) -> Any:
    """A JSON value with each integer past 64 bits as text. `datasets` fails on a whole file for one."""
    if isinstance(value, dict):
        return {name: _loadable(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_loadable(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) >= 2**63 else value


def as_text(record: Record) -> Record:
    """A record of a dataset that has no picture. Templates for text take only strings as content."""
    plain = {name: value for name, value in record.items() if name != "images"}
    for name in _CONVERSATIONS:
        if name in record:
            plain[name] = [message | {"content": message["content"][0]["text"]} for message in record[name]]
    return plain
