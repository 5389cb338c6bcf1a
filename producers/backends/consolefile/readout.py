"""What a file's fields say of one running console."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any

from longplay.producers.backends.consolefile.definition import Definition
from longplay.producers.backends.consolefile.memory import Cached, ConsoleFieldReader, ConsoleMemory
from longplay.producers.backends.emulator import cores
from longplay.producers.backends.emulator.consoles import CONSOLES
from longplay.producers.backends.fields.messages import MessageFields, is_number
from longplay.producers.backends.fields.reader import Values, stats_of
from longplay.schemas.base import Stats
from longplay.schemas.expressions import attempt


class FieldReadout:
    """A file's stats, state and messages. What is asked after every frame is kept until its bytes change."""

    def __init__(self, file: Definition, core: cores.Memory, given: Mapping[str, Any]) -> None:
        self._file, self.given = file, given
        memory = ConsoleMemory(core, CONSOLES[file.console])
        self._reader = ConsoleFieldReader(memory, file.fields)
        self.stats = Cached(memory, partial(self._stats, file.stats))
        self._stat = cache(lambda name: Cached(memory, partial(self._stats, [name])))
        self.is_over = Cached(memory, self._is_over)
        self._messages = MessageFields(file)
        self._message_look = Cached(memory, self._look_at_messages)
        self._last_look: Values | None = None
        self._unfinished: list[str] = []  # Messages that a typewriter may yet add to.

    def look(self) -> Values:
        """A new look at the fields."""
        return Values(self._reader, self.given)

    def _valid_look(self) -> Values | None:
        values = self.look()
        return values if attempt(self._file.valid, values) else None

    def some_stats(self, names: Collection[str]) -> Stats:
        """These stats alone, which a wait asks for after every frame."""
        found: Stats = {}
        for name in names:
            if name in self._file.stats:
                found |= self._stat(name)()
        return found

    def _stats(self, names: Sequence[str]) -> Stats:
        values = self._valid_look()
        return stats_of(values, names) if values else {}

    def _is_over(self) -> bool:
        values = self._valid_look()
        return bool(values and attempt(self._file.game_over, values))

    def text(self) -> str:
        """The stats and the state, for an observation. What is unknown is null."""
        if (values := self._valid_look()) is None:
            return "The game's state cannot be read just now. Go by the screen."
        stats = self.stats()
        state = {name: values.get(name) for name in self._file.state}
        state = {name: it for name, it in state.items() if name not in self._messages.names or is_number(it)}
        seen = {"stats": {name: stats.get(name) for name in self._file.stats}, **state}
        return json.dumps(seen, ensure_ascii=False, separators=(",", ":"))

    @property
    def has_messages(self) -> bool:
        return bool(self._messages.names)

    def showing(self) -> Sequence[str]:
        return self._messages.showing

    def arrived(self, unfinished_too: bool = False) -> list[str]:
        """The new messages. One that is typed out counts when it leaves, or if `unfinished_too`."""
        values = self._message_look()
        if values is not None and values is not self._last_look:
            self._last_look = values
            for text in self._messages.arrived(values):
                self._unfinished = [one for one in self._unfinished if not text.startswith(one)] + [text]
        if not self._unfinished:
            return []
        may_grow = self._messages.showing if self._file.typewriter and not unfinished_too else ()
        finished = [text for text in self._unfinished if text not in may_grow]
        self._unfinished = [text for text in self._unfinished if text in may_grow]
        return finished

    def _look_at_messages(self) -> Values | None:
        """A look in which the messages have been read, and so are watched for changes."""
        values = self._valid_look()
        if values:
            for name in self._messages.names:
                values.get(name)
        return values
