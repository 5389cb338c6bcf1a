"""Mistakes in the fields that need no address, and in [screen]."""

import itertools
import re
from collections.abc import Iterator

from msgspec import NODEFAULT, UNSET
from msgspec.structs import fields

from longplay.producers.backends.desktop.screen.colours import distance
from longplay.producers.backends.fields import validation
from longplay.producers.backends.fields.checking import FileChecker, mistake, require_known
from longplay.producers.backends.fields.templates import slots
from longplay.producers.backends.tomlgame import sources
from longplay.producers.backends.tomlgame.definition import SOURCES, Definition, Field
from longplay.schemas.expressions import Expression, names_in

_TEXT = ("pattern", "type", "thousands", "names")
_REGION = ("region", "cells", "margin", "confidence")
# For each kind of field, its other keys.
_KEYS = {
    "the colour of a `region`": (*_REGION, "colours", "tolerance", "share"),
    "`ocr`": (*_REGION, "ocr", "alphabet", *_TEXT),
    "`title`": ("title", *_TEXT),
    "a `file`": ("file", "encoding", "max_age", *_TEXT),
    "`json`": ("file", "json", "encoding", "max_age", "names"),
    "`python`": ("python", "names"),
}
_TYPES = ("i32", "i64", "f32", "f64", "string")
_OWN_KEYS = Field.__struct_fields__[Field.__struct_fields__.index("region") :]


def refuse_stray_keys(key: str, field: Field) -> None:
    """Refuses the keys of a source in a field that has none."""
    for name in _OWN_KEYS:
        if getattr(field, name) is not UNSET:
            fix = "Add `region`, `title = true`, `file` or `python`, or remove it."
            raise mistake(key, f"has `{name}`, and nothing to read with it. {fix}")


def check_field(checker: FileChecker[Definition], key: str, field: Field, names: set[str]) -> None:
    """Checks a field that has one of the SOURCES."""
    if len(given := [name for name in SOURCES if getattr(field, name)]) > 1:
        raise mistake(key, f"has both `{given[0]}` and `{given[1]}`. Keep one.")
    kind = _kind(field)
    for name in _given_keys(field):
        if name not in (*_KEYS[kind], "when"):
            fix = "Add `ocr = true` to read text" if field.region and name in _KEYS["`ocr`"] else "Remove it"
            raise mistake(key, f"has `{name}`, which does not go with {kind}. {fix}.")
    checker.expressions(f"{key}.when", names, field.when or None)
    validation.check_tables(checker.file, key, field)
    if field.region:
        _check_region(checker, key, field, names)
    if field.file:
        known = names.difference(checker.file.fields) | {"here", "folder"}
        checker.expressions(f"{key}.file", known, *slots(field.file))
    if field.python and not re.fullmatch(r"[^\x00]+\.py:\w+", field.python):
        raise mistake(f"{key}.python", 'names no function. Write it as "FILE.py:NAME".')
    _check_text(key, field)


def needs(field: Field) -> set[str]:
    """The names that must be known to find the field's region."""
    return set().union(*map(names_in, (*(field.region or ()), *(field.cells or ()))))


def check_stats(file: Definition) -> None:
    for name in file.stats:
        field = file.fields[name]
        if field.cells or (field.region and not (field.ocr or field.share)):
            fix = "List it under `state`, or add a field whose `value` makes a number of it."
            raise mistake("stats", f"holds {name!r}, which is not a number. {fix}")


def check_screen(file: Definition) -> None:
    if file.repeats and file.seed is None:
        raise mistake("repeats", "needs a `seed`, from which the game repeats. Add one.")
    if file.repeats and file.clock:
        raise mistake("repeats", "is for a game that waits for input. Remove it, or [clock] and [pause].")
    if screen := file.screen:
        if screen.settle >= screen.seconds:
            raise mistake("screen.settle", "is not less than `screen.seconds`, the longest wait. Raise that.")
        if screen.watch:
            check_box("screen.watch", screen.watch, file)
        if isinstance(screen.park, tuple):
            check_box("screen.park", screen.park, file)


def check_box(key: str, parts: tuple[Expression, ...], file: Definition) -> None:
    """Checks a point or a region, as far as it is given in numbers."""
    numbers = [round(part) for part in parts if isinstance(part, int | float) and abs(part) < 2**31]
    if any(isinstance(part, str) for part in parts):
        return
    if len(numbers) != len(parts) or min(numbers) < 0:
        raise mistake(key, "is not in the window. Count its pixels from 0, at the top left.")
    left, top, right, bottom = sources.box_of(numbers)
    if left > right or top > bottom:
        raise mistake(key, "is an empty area. Write [left, top, right, bottom].")
    if (size := file.program.window) and (right >= size[0] or bottom >= size[1]):
        raise mistake(key, f"reaches past the window. End it at {size[0] - 1} and {size[1] - 1} at most.")


def _kind(field: Field) -> str:
    if field.region:
        return "`ocr`" if field.ocr else "the colour of a `region`"
    if field.file:
        return "a `file`" if field.json is UNSET else "`json`"
    return f"`{field.source}`"


def _given_keys(field: Field) -> Iterator[str]:
    for member in fields(Field):
        default = member.default_factory() if member.default_factory is not NODEFAULT else member.default
        if getattr(field, member.name) != (UNSET if default is NODEFAULT else default):
            yield member.name


def _check_region(checker: FileChecker[Definition], key: str, field: Field, names: set[str]) -> None:
    assert field.region
    if len(field.region) != 4 and (len(field.region) != 2 or field.ocr or field.cells or field.share):
        raise mistake(
            f"{key}.region", "is no area. Write [left, top, right, bottom], or [x, y] for one colour."
        )
    checker.expressions(f"{key}.region", names, *field.region)
    check_box(f"{key}.region", field.region, checker.file)
    checker.expressions(f"{key}.cells", names, *field.cells or ())
    if any(not isinstance(count, str) and not 1 <= count <= 1000 for count in field.cells or ()):
        raise mistake(f"{key}.cells", "is no grid. Write [columns, rows], each from 1 to 1,000.")
    if field.margin is not UNSET and not field.cells:
        raise mistake(key, "has a `margin`, which only `cells` have. Make its `region` smaller instead.")
    if not field.ocr:
        _check_colours(checker.file, key, field)


def _check_colours(file: Definition, key: str, field: Field) -> None:
    if isinstance(field.colours, str):
        tables = [name for name, value in file.constants.items() if isinstance(value, dict)]
        require_known(f"{key}.colours", "table under [constants]", [field.colours], tables)
    palette = sources.palette_of(field, file.constants)
    for name, shades in palette.items():
        if not (isinstance(shades, list) and shades and all(map(_is_colour, shades))):
            raise mistake(f"{key}.colours.{name}", 'is no colour. Write "#rrggbb", or a list of those.')
    for one, other in itertools.combinations(palette, 2):
        apart = min(distance(a, b) for a in palette[one] for b in palette[other])
        if apart <= 2 * sources.tolerance_of(field):
            fix = f"Give a `tolerance` of at most {(apart - 1) // 2}." if apart else "Remove one."
            raise mistake(f"{key}.colours", f"has {one!r} and {other!r}, and a pixel could be both. {fix}")
    if field.confidence and field.confidence <= 0.5:
        raise mistake(f"{key}.confidence", "would let two colours fill one region. Give more than 0.5.")
    if field.share:
        if len(palette) < 2:
            fix = "List the background too, or whatever covers the region would read as 0."
            raise mistake(f"{key}.colours", f"needs every colour that the region has. {fix}")
        require_known(f"{key}.share", "colour", [field.share], palette)


def _is_colour(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"#[0-9a-fA-F]{6}", value))


def _check_text(key: str, field: Field) -> None:
    if field.type not in _TYPES:
        raise mistake(
            f"{key}.type", 'is for memory. Leave it out for a whole number, or use "f64" or "string".'
        )
    if field.thousands == "." and field.type in ("f32", "f64"):
        raise mistake(
            f"{key}.thousands", "is the decimal point too. Take the whole part alone with `pattern`."
        )
    try:
        groups = re.compile(field.pattern or "").groups
    except (re.error, OverflowError, RecursionError) as error:
        raise mistake(f"{key}.pattern", f"is no regular expression: {error}. Correct it.") from None
    if groups > 1:
        raise mistake(
            f"{key}.pattern", "has several groups. Keep the value's, and write the others as (?:...)."
        )
    validation.check_encoding(key, field)
