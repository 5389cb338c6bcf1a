"""Mistakes in the fields, stats and scenarios of a desktop or console file."""

import codecs
from collections.abc import Callable
from typing import Any

from msgspec import UNSET

from longplay.producers import milestones
from longplay.producers.backends.fields import integers, tables
from longplay.producers.backends.fields.checking import FileChecker, at, mistake, require_known
from longplay.producers.backends.fields.definition import FieldFile, MemoryField, message_fields
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.expressions import names_in
from longplay.schemas.game import Seed
from longplay.schemas.highest import stat_in

MODEL_FACING = False
_SEEDS = range(2**31)
_WIDEST_NUMBER = 8
_Table: Any = tables.Table
PlaceCheck = Callable[[str, MemoryField], None]  # Takes the field's key too.


def scenario_values(file: FieldFile) -> set[str]:
    """The names that the scenarios give values to."""
    return {name for scenario in file.scenarios for name in scenario.values}


def check_seed(title: str, default: int | None, seed: Seed) -> None:
    """Raises UsageError unless a file whose `seed` is `default` can take this one."""
    if default is None:
        raise UsageError(f"{title} cannot be seeded. Remove the seed.")
    if not (isinstance(seed, int) and seed in _SEEDS):
        raise UsageError(f"{title} cannot take the seed {seed!r}. Use a number from 0 to {_SEEDS[-1]}.")


def check_stats(file: FieldFile) -> None:
    require_known("stats", "field", file.stats, file.fields)
    require_known("state", "field", file.state, file.fields)
    require_known("messages", "field", message_fields(file), file.fields)
    for name in message_fields(file):
        field = file.fields[name]
        if field.is_read_as_number:
            raise mistake("messages", f"holds {name!r}, a number. Give it `names`.")
        if file.messages and field.record and "text" not in field.record:
            raise mistake("messages", f"holds {name!r}, whose records have no member `text`. Add one.")
    for name in file.stats:
        field = file.fields[name]
        if field.count is not None or field.record or field.names or field.type in ("string", "flags"):
            raise mistake("stats", f"holds {name!r}, which is not a number. List it under `state`.")
    require_known("resources", "stat", file.resources, file.stats)
    require_known("progress", "stat", [file.progress], file.stats)


def check_scenarios(file: FieldFile, has_clock: bool) -> None:
    values = scenario_values(file)
    names = [scenario.name for scenario in file.scenarios]
    for scenario in file.scenarios:
        key = f"scenarios.{scenario.name}"
        if names.count(scenario.name) > 1:
            raise mistake(key, "is there twice. Rename one.")
        if missing := values - scenario.values.keys():
            raise mistake(f"{key}.values", f"lacks {min(missing)!r}, which another scenario has. Add it.")
        if scenario.game_seconds and not has_clock:
            raise mistake(f"{key}.game_seconds", "needs a [clock]. Add one, or give `max_turns`.")
        score_key = f"{key}.score" if scenario.score else "score"
        weighted = map(stat_in, (scenario.score or file.score).weights)
        require_known(f"{score_key}.weights", "stat", weighted, file.stats)
        if win := scenario.win or file.win:
            win_key = f"{key}.win" if scenario.win else "win"
            require_known(f"{win_key}.stat", "stat", [stat_in(win.stat)], file.stats)
            bounds = [bound for bound in (win.at_least, win.at_most) if bound is not None]
            if not bounds or bounds != sorted(bounds):
                raise mistake(
                    win_key, "can never be met. Give `at_least`, or an `at_most` that is not below it."
                )
    milestones.check_file(file, file.stats)


def check_field(
    checker: FileChecker[FieldFile], key: str, field: MemoryField, names: set[str], check_place: PlaceCheck
) -> None:
    """Checks a field and its members. `check_place` has the back end's own rules on where one may be."""
    check_tables(checker.file, key, field)
    if field.when is not UNSET:
        checker.expressions(f"{key}.when", names, field.when)
    if field.value is not None:
        if field != type(field)(value=field.value, names=field.names, when=field.when):
            raise mistake(key, "has a `value`, so it is not in memory. Remove every other key but `names`.")
        checker.expressions(f"{key}.value", names, field.value)
        return
    check_place(key, field)
    _check_shape(key, field)
    _check_number(key, field)
    if isinstance(field.count, str):
        checker.expressions(f"{key}.count", names, field.count)
    for name, member in field.record.items():
        member_key = f"{key}.record.{name}"
        if roots(member) or member.module:
            raise mistake(member_key, "is part of a record. Place it with `offset` and `chain` alone.")
        if member.when is not UNSET:
            raise mistake(member_key, "is part of a record. Move its `when` to the whole field.")
        if member.stride and field.count is None:
            raise mistake(member_key, "has a `stride`, but its record is in no list. Add a `count`.")
        check_field(checker, member_key, member, names, check_place)
        names = names | {name}
    checker.expressions(f"{key}.keep", names | {"index"}, field.keep)


def _check_shape(key: str, field: MemoryField) -> None:
    is_list, is_string = field.count is not None, field.type == "string"
    if is_list and (field.record or is_string) and not field.size:
        raise mistake(key, "needs the `size` of one item, in bytes. Add it.")
    if field.size and not (is_list or is_string):
        fix = "Choose a number's width with `type`, such as i16."
        raise mistake(key, f"has a `size`, which only strings and lists have. {fix}")
    if field.keep is not None and not (field.record and isinstance(field.count, int | str)):
        raise mistake(key, "has `keep`, which needs a `record` and one `count`. Add them.")
    check_encoding(key, field)


def check_encoding(key: str, field: MemoryField) -> None:
    try:
        b"a\0\0\0".decode(codecs.lookup(field.encoding).name, "replace")
    except (LookupError, ValueError):
        raise mistake(f"{key}.encoding", "is unknown. Use one such as utf-8 or cp1252.") from None


def _check_number(key: str, field: MemoryField) -> None:
    width = integers.width_of(field)
    if field.width and field.type not in integers.OF_ANY_WIDTH:
        kinds = ", ".join(integers.OF_ANY_WIDTH)
        raise mistake(key, f"has a `width`, which {field.type} has not. Remove it, or use one of: {kinds}.")
    if field.type in ("signed", "unsigned") and not field.width:
        raise mistake(key, "needs its `width`, in bytes. Add it.")
    if field.width and field.width > _WIDEST_NUMBER and not field.type.startswith("flag"):
        raise mistake(f"{key}.width", f"is too large for a number. Give at most {_WIDEST_NUMBER} bytes.")
    if field.type in integers.DECIMAL and width != 1 and not field.order:
        raise mistake(key, 'needs an `order`. Give "big" if its highest digits come first, or else "little".')
    if field.record and (field.order or field.width or field.bits is not UNSET):
        raise mistake(key, "is a record. Move `order`, `width` and `bits` to its members.")
    if field.order and field.type == "string":
        raise mistake(key, "is a string, which has no `order`. Remove it.")
    if bits := integers.bit_range(field):
        if width is None or field.type in integers.DECIMAL:
            raise mistake(key, f"has `bits`, which {field.type} has not. Use a type such as u8.")
        if not 0 <= bits[0] <= bits[1] < 8 * width:
            fix = f"Give one bit or [lowest, highest], from 0 to {8 * width - 1}."
            raise mistake(f"{key}.bits", f"is not within the number. {fix}")
    if field.stride and ".record." not in key:
        raise mistake(key, "has a `stride`, which only a record's member has. Use `size`.")


def check_tables(file: FieldFile, key: str, field: MemoryField) -> None:
    if field.type != "string" and not (field.table is UNSET and field.terminator is UNSET):
        raise mistake(key, 'has a `table` or a `terminator`. Add type = "string".')
    if not (field.size or (field.table is UNSET and field.terminator is UNSET)):
        raise mistake(key, "needs the `size` of its longest text, in bytes. Add it.")
    for name, table in (("names", field.names), ("table", field.table or ())):
        place = f"{key}.{name}"
        if isinstance(table, str):
            require_known(place, "constant", [table], file.constants)
            place = f"constants.{table}"
            table = tomlfile.convert(file.constants[table], _Table, f"`{place}`")
        with at(place):
            tables.expanded(table, spelled=name == "table")


def roots(field: MemoryField) -> list[str]:
    """What the field's place counts from, if not from the start of a module."""
    return [root for root in (field.symbol, field.signature, field.within) if root]


def needs(field: MemoryField) -> set[str]:
    """The names that must be known before this field can be."""
    names = names_in(field.keep).union(*map(needs, field.record.values())) - set(field.record)
    names |= names_in(field.value) | names_in(field.when or None)
    if isinstance(field.count, str):
        names |= names_in(field.count)
    if field.within:
        names.add(field.within)
    return names
