"""A game's fields, read from its memory when they are asked for."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from longplay.producers.backends.fields.definition import MemoryField
from longplay.producers.backends.fields.expressions import Expression, UnknownError, attempt, evaluate
from longplay.producers.backends.fields.memory import Memory
from longplay.producers.game import UnreadableError

_CODES = {"i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q", "u64": "Q"}
_CODES |= {"f32": "f", "f64": "d", "bool": "?"}
_MOST_ITEMS = 2**20  # A larger count was read from the wrong place.
_STRING_BYTES = 256


class FieldReader:
    """Where the fields are in one running game, and how their bytes are read."""

    def __init__(self, memory: Memory, fields: Mapping[str, MemoryField]) -> None:
        self.memory, self.fields = memory, fields
        self._codes = _CODES | {"pointer": "Q" if memory.pointer_size == 8 else "I"}

    def read(self, name: str, values: "Values") -> Any:
        """A field's value. Raises UnknownError."""
        field = self.fields[name]
        if field.value is not None:
            return _interpreted(evaluate(field.value, values), field)
        try:
            root = values[field.within] if field.within else self._root(name)
            return self._at(root, field, values)
        except UnreadableError as error:
            raise UnknownError(f"`{name}` is unknown. {error}") from None

    def _root(self, name: str) -> int:
        """The address that a field counts from."""
        return 0

    def _at(self, root: int, field: MemoryField, values: "Values") -> Any:
        address = root + (field.offset or 0)
        if field.chain:
            address = self.memory.follow(address, *field.chain)
        if field.count is None:
            return self._one(address, field, values)
        counts = field.count if isinstance(field.count, tuple) else (evaluate(field.count, values),)
        if not (all(isinstance(count, int) for count in counts) and 0 <= math.prod(counts) <= _MOST_ITEMS):
            raise UnreadableError("unavailable", f"Its count is {counts[0]!r}.")
        items = self._many(address, math.prod(counts), field, values)
        for width in reversed(counts[1:]):  # A list of counts gives nested lists.
            items = [items[start : start + width] for start in range(0, len(items), width)]
        return items

    def _many(self, address: int, count: int, field: MemoryField, values: "Values") -> list[Any]:
        if not (field.record or field.size):
            numbers = self.memory.values(address, f"{count}{self._codes[field.type]}")
            is_plain = field.type[0] in "iu" and not field.names
            return list(numbers) if is_plain else [_interpreted(number, field) for number in numbers]
        assert field.size
        items = [self._one(address + index * field.size, field, values) for index in range(count)]
        if field.record:
            items = [{"index": index} | item for index, item in enumerate(items)]
        if field.keep is None:
            return items
        return [item for item in items if attempt(field.keep, values.beside(item))]

    def _record(self, address: int, field: MemoryField, values: "Values") -> dict[str, Any]:
        record: dict[str, Any] = {}
        for name, member in field.record.items():
            scope = values.beside(record)
            try:
                if member.value is None:
                    record[name] = self._at(address, member, scope)
                else:
                    record[name] = _interpreted(evaluate(member.value, scope), member)
            except (UnknownError, UnreadableError):
                if member.value is None and not member.chain and member.count is None:
                    raise  # The record itself is not there.
                record[name] = None
        return record

    def _one(self, address: int, field: MemoryField, values: "Values") -> Any:
        if field.record:
            return self._record(address, field, values)
        if field.type == "string":
            return self.memory.string(address, field.size or _STRING_BYTES, field.encoding)
        return _interpreted(self.memory.value(address, self._codes[field.type]), field)


def _interpreted(value: Any, field: MemoryField) -> Any:
    """A number's name if it has one, and None for a null pointer or a float that is no number."""
    if (isinstance(value, float) and not math.isfinite(value)) or (field.type == "pointer" and not value):
        return None
    if isinstance(field.names, dict):
        return field.names.get(str(value), value)
    return field.names[value] if isinstance(value, int) and 0 <= value < len(field.names) else value


@dataclasses.dataclass(repr=False, eq=False)
class Values:
    """One look at the game. Each field is read when it is first asked for, and then kept."""

    _reader: FieldReader
    _given: Mapping[str, Any]
    _formulas: Mapping[str, Expression] = dataclasses.field(default_factory=dict)
    _parent: "Values | None" = None
    _found: dict[str, Any] = dataclasses.field(default_factory=dict)  # A value, or its UnknownError.

    def __getitem__(self, name: str) -> Any:
        """A name's value. Raises UnknownError."""
        if name in self._given:
            value = self._given[name]
        elif self._parent and name not in self._formulas:
            return self._parent[name]
        else:
            if name not in self._found:
                self._found[name] = self._find(name)
            value = self._found[name]
        if isinstance(value, UnknownError):
            raise UnknownError(str(value))
        if value is None:
            raise UnknownError(f"`{name}` is null.")
        return value

    def get(self, name: str) -> Any:
        """A name's value, or None if it is unknown."""
        try:
            return self[name]
        except UnknownError:
            return None

    def beside(self, given: Mapping[str, Any], formulas: Mapping[str, Expression] | None = None) -> "Values":
        """The same look with further names, which come first."""
        return Values(self._reader, given, formulas or {}, self)

    def is_outdated(self) -> bool:
        """Whether anything that was read so far has since changed in the game's memory."""
        if self._parent:
            return self._parent.is_outdated()
        fresh = Values(self._reader, self._given)
        read = [name for name in self._found if self._reader.fields[name].value is None]
        return any(self.get(name) != fresh.get(name) for name in read)

    def _find(self, name: str) -> Any:
        try:
            if name in self._formulas:
                return evaluate(self._formulas[name], self)
            return self._reader.read(name, self)
        except UnknownError as error:
            return error
