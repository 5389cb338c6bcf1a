"""Where a desktop game's fields are."""

from collections.abc import Mapping

from longplay.producers.backends.desktop.memory import ProcessMemory
from longplay.producers.backends.fields.memory import Memory
from longplay.producers.backends.fields.reader import FieldReader
from longplay.producers.backends.tomlgame.definition import Field
from longplay.producers.game import UnreadableError
from longplay.schemas.errors import UsageError


class _NoMemory(Memory):
    """The memory of a game that has no field there, which is therefore never opened."""

    pointer_size = 8

    def read(self, address: int, size: int) -> bytes:
        raise UnreadableError("unavailable", "The game's memory is not open.")


class DesktopFieldReader(FieldReader):
    """Reads fields that count from a module, a symbol or a signature."""

    memory: ProcessMemory
    fields: Mapping[str, Field]

    def __init__(self, memory: ProcessMemory | None, fields: Mapping[str, Field]) -> None:
        super().__init__(memory or _NoMemory(), fields)
        self._roots: dict[str, int] = {}

    def _root(self, name: str) -> int:
        """The address that a field counts from. It is found once, since neither a symbol nor code moves."""
        if name not in self._roots:
            try:
                self._roots[name] = self._find(self.fields[name])
            except UsageError as error:
                raise UsageError(f"`fields.{name}`: {error}") from None
        return self._roots[name]

    def _find(self, field: Field) -> int:
        memory = self.memory
        if field.symbol:
            return memory.address(field.symbol)
        if not field.signature:
            return memory.module(field.module).base if field.module else memory.base
        match = memory.scan(field.signature, field.module)
        if field.operand is None:
            return match
        if field.instruction:
            return match + field.instruction + int(memory.value(match + field.operand, "i"))
        return memory.pointer(match + field.operand)
