"""A game's fields, read from its memory when they are asked for."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import UNSET

from longplay.producers.backends.fields import integers, tables
from longplay.producers.backends.fields.definition import MemoryField
from longplay.producers.backends.fields.memory import Memory
from longplay.producers.game import UnreadableError
from longplay.schemas.errors import LongplayError
from longplay.schemas.expressions import Expression, UnknownError, attempt, evaluate

_CODES = {"i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q", "u64": "Q"}
_CODES |= {"f32": "f", "f64": "d", "bool": "?"}
_UNLISTED = "\N{REPLACEMENT CHARACTER}"  # For a byte that a text's table lacks.
_MOST_ITEMS = 2**20  # A larger count was read from the wrong place.
_STRING_BYTES = 256


class FieldReader:
    """Where the fields are in one running game, and how their bytes are read."""

    def __init__(self, memory: Memory, fields: Mapping[str, MemoryField]) -> None:
        self.memory, self.fields = memory, fields
        self._codes = _CODES | {"pointer": {2: "H", 4: "I", 8: "Q"}[memory.pointer_size]}
        self._tables: dict[tuple[int, bool], dict[int, str]] = {}

    def read(self, name: str, values: "Values") -> Any:
        """A field's value. Raises UnknownError."""
        field = self.fields[name]
        if field.value is not None:
            return self._interpreted(evaluate(field.value, values), field, values)
        try:
            root = values[field.within] if field.within else self._root(name)
            value = self._at(root, field, values)
        except UnreadableError as error:
            raise UnknownError(f"`{name}` is unknown. {error}") from None
        if value is None and field.type in integers.DECIMAL:
            raise UnknownError(f"`{name}` has a digit above 9.")
        return value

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
        if not (field.record or field.size) and (code := self._code(field)):
            numbers = self.memory.values(address, f"{code[0]}{count}{code[1]}")
            is_plain = field.type[0] in "iu" and not field.names
            return list(numbers) if is_plain else [self._interpreted(one, field, values) for one in numbers]
        step = field.size or integers.width_of(field)
        assert step
        if not field.record:
            return [self._one(address + index * step, field, values) for index in range(count)]
        items = [{"index": at} | self._record(address, field, values, at) for at in range(count)]
        if field.keep is None:
            return items
        return [item for item in items if attempt(field.keep, values.beside(item))]

    def _record(self, start: int, field: MemoryField, values: "Values", index: int = 0) -> dict[str, Any]:
        """One record of the list at `start`. A member with a `stride` lies in a list of its own."""
        record: dict[str, Any] = {}
        for name, member in field.record.items():
            scope = values.beside(record)
            try:
                if member.value is None:
                    record[name] = self._at(start + index * (member.stride or field.size or 0), member, scope)
                else:
                    record[name] = self._interpreted(evaluate(member.value, scope), member, scope)
            except (UnknownError, UnreadableError):
                if member.value is None and not member.chain and member.count is None:
                    raise  # The record itself is not there.
                record[name] = None
        return record

    def _one(self, address: int, field: MemoryField, values: "Values") -> Any:
        if field.record:
            return self._record(address, field, values)
        if field.type == "string":
            return self._string(address, field, values)
        if code := self._code(field):
            return self._interpreted(self.memory.value(address, code), field, values)
        number = integers.decoded(self.memory.read(address, integers.width_of(field) or 1), field)
        if isinstance(number, list) and field.names:  # Of flags, only those with a name are wanted.
            names = self._table(field.names, values, spelled=False)
            return [names[place] for place in number if place in names]
        return self._interpreted(number, field, values)

    def _code(self, field: MemoryField) -> str | None:
        """The byte order and the type in the notation of `struct`, if that can read the field."""
        if field.type not in self._codes or field.bits is not UNSET:
            return None
        return (">" if field.order == "big" else "<") + self._codes[field.type]

    def _string(self, address: int, field: MemoryField, values: "Values") -> str:
        size = field.size or _STRING_BYTES
        if field.table is UNSET and field.terminator is UNSET:
            return self.memory.string(address, size, field.encoding)
        data = self.memory.read(address, size)
        if field.terminator is not UNSET:
            data = data.partition(bytes([field.terminator]))[0]
        if field.table is UNSET:
            return data.decode(field.encoding, errors="replace")
        table = self._table(field.table, values, spelled=True)
        return "".join([table.get(code, _UNLISTED) for code in data])

    def _table(self, table: tables.Table | str, values: "Values", spelled: bool) -> dict[int, str]:
        """A field's table, or the constant that it names, which is expanded only once."""
        if (key := (id(table), spelled)) not in self._tables:
            self._tables[key] = tables.expanded(values[table] if isinstance(table, str) else table, spelled)
        return self._tables[key]

    def _interpreted(self, value: Any, field: MemoryField, values: "Values") -> Any:
        """A number's name if it has one, and None for a null pointer or a float that is no number."""
        if (isinstance(value, float) and not math.isfinite(value)) or (field.type == "pointer" and not value):
            return None
        if field.names and isinstance(value, int):
            return self._table(field.names, values, spelled=False).get(value, value)
        return value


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
            when = self._reader.fields[name].when
            if when is not UNSET and not evaluate(when, self):
                raise UnknownError(f"`{name}` has no meaning unless `{when}` holds.")
            return self._reader.read(name, self)
        except UnknownError as error:
            return error


def stats_of(values: Values, names: Iterable[str]) -> dict[str, float]:
    """Those of these stats that are known."""
    stats = {name: values.get(name) for name in names}
    for name, value in stats.items():
        if value is not None and not isinstance(value, int | float):
            raise LongplayError(f"The stat `{name}` is not a number. List it under `state` instead.")
    return {name: int(it) if isinstance(it, bool) else it for name, it in stats.items() if it is not None}
