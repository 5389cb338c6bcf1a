"""Mistakes under [fields]."""

import codecs

from longplay.producers.backends.desktop import signature
from longplay.producers.backends.tomlgame.definition import Field
from longplay.producers.backends.tomlgame.expressions import names_in
from longplay.producers.backends.tomlgame.validation.proof import (
    FileChecker,
    at,
    mistake,
    require_known,
    require_no_cycle,
)


def check(checker: FileChecker, names: set[str]) -> None:
    fields = checker.file.fields
    pointers = [name for name, field in fields.items() if field.type == "pointer"]
    for name, field in fields.items():
        key = f"fields.{name}"
        _check_field(checker, key, field, names)
        require_known(f"{key}.within", "pointer field", [field.within], pointers)
        if field.value is None and not _roots(field) and not checker.file.program.builds:
            fix = "List that build under [program.builds]."
            raise mistake(key, f"is at an offset, which holds for one build alone. {fix}")
    require_no_cycle("fields", {name: _needs(field) for name, field in fields.items()})


def _check_field(checker: FileChecker, key: str, field: Field, names: set[str]) -> None:
    if field.value is not None:
        if field != Field(value=field.value, names=field.names):
            raise mistake(key, "has a `value`, so it is not in memory. Remove every other key but `names`.")
        checker.expressions(f"{key}.value", names, field.value)
        return
    _check_place(key, field)
    _check_shape(key, field)
    if isinstance(field.count, str):
        checker.expressions(f"{key}.count", names, field.count)
    for name, member in field.record.items():
        member_key = f"{key}.record.{name}"
        if _roots(member) or member.module:
            raise mistake(member_key, "is part of a record. Place it with `offset` and `chain` alone.")
        _check_field(checker, member_key, member, names)
        names = names | {name}
    checker.expressions(f"{key}.keep", names | {"index"}, field.keep)


def _check_place(key: str, field: Field) -> None:
    if len(_roots(field)) > 1:
        raise mistake(key, "has more than one of `symbol`, `signature` and `within`. Keep one.")
    if not _roots(field) and field.offset is None:
        raise mistake(key, "has no place. Give `offset`, `symbol`, `signature` or `value`.")
    if field.module and (field.symbol or field.within):
        raise mistake(key, "has a `module`, which goes only with an `offset` or a `signature`. Remove it.")
    if field.operand is not None and not field.signature:
        raise mistake(key, "has an `operand` and no `signature`. Add one.")
    if field.instruction and field.operand is None:
        raise mistake(key, "has an `instruction` and no `operand`. Add one.")
    if field.signature:
        with at(f"{key}.signature"):
            signature.parse(field.signature)


def _check_shape(key: str, field: Field) -> None:
    is_list, is_string = field.count is not None, field.type == "string"
    if is_list and (field.record or is_string) and not field.size:
        raise mistake(key, "needs the `size` of one item, in bytes. Add it.")
    if field.size and not (is_list or is_string):
        fix = "Choose a number's width with `type`, such as i16."
        raise mistake(key, f"has a `size`, which only strings and lists have. {fix}")
    if field.keep is not None and not (field.record and isinstance(field.count, int | str)):
        raise mistake(key, "has `keep`, which needs a `record` and one `count`. Add them.")
    try:
        b"a\0\0\0".decode(codecs.lookup(field.encoding).name, "replace")
    except (LookupError, ValueError):
        raise mistake(f"{key}.encoding", "is unknown. Use one such as utf-8 or cp1252.") from None


def _roots(field: Field) -> list[str]:
    """What the field's place counts from, if not from the start of a module."""
    return [root for root in (field.symbol, field.signature, field.within) if root]


def _needs(field: Field) -> set[str]:
    """The names that must be known before this field can be."""
    names = names_in(field.keep).union(*map(_needs, field.record.values())) - set(field.record)
    names |= names_in(field.value)
    if isinstance(field.count, str):
        names |= names_in(field.count)
    if field.within:
        names.add(field.within)
    return names
