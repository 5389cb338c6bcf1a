"""Mistakes under [fields]."""

import codecs

from longplay.producers.backends.desktop.signature import Signature
from longplay.producers.backends.tomlgame.definition import Field
from longplay.producers.backends.tomlgame.expressions import names_in
from longplay.producers.backends.tomlgame.validation.proof import FileChecker, among, at, no_circle, require
from longplay.schemas.errors import UsageError


def check(proof: FileChecker, names: set[str]) -> None:
    fields = proof.file.fields
    pointers = [name for name, field in fields.items() if field.type == "pointer"]
    for name, field in fields.items():
        _field(proof, key := f"fields.{name}", field, names)
        among(f"{key}.within", "pointer field", [field.within], pointers)
        require(
            proof.file.program.builds or field.value is not None or _roots(field),
            key,
            "is at an offset, which holds for one build alone. List that build under [program.builds].",
        )
    no_circle("fields", {name: _needs(field) for name, field in fields.items()})


def _field(proof: FileChecker, key: str, field: Field, names: set[str]) -> None:
    if field.value is not None:
        require(
            field == Field(value=field.value, names=field.names),
            key,
            "has a `value`, so it is not in memory. Remove every other key but `names`.",
        )
        proof.expressions(f"{key}.value", [field.value], names)
        return
    _place(key, field)
    _shape(key, field)
    proof.expressions(f"{key}.count", [field.count] if isinstance(field.count, str) else [], names)
    for name, member in field.record.items():
        require(
            not (_roots(member) or member.module),
            f"{key}.record.{name}",
            "is part of a record. Place it with `offset` and `chain` alone.",
        )
        _field(proof, f"{key}.record.{name}", member, names)
        names = names | {name}
    proof.expressions(f"{key}.keep", [field.keep], names | {"index"})


def _place(key: str, field: Field) -> None:
    require(_roots(field) < 2, key, "has more than one of `symbol`, `signature` and `within`. Keep one.")
    require(
        _roots(field) or field.offset is not None,
        key,
        "has no place. Give `offset`, `symbol`, `signature` or `value`.",
    )
    require(
        not (field.module and (field.symbol or field.within)),
        key,
        "has a `module`, which goes only with an `offset` or a `signature`. Remove it.",
    )
    require(field.signature or field.operand is None, key, "has an `operand` and no `signature`. Add one.")
    require(
        field.operand is not None or not field.instruction,
        key,
        "has an `instruction` and no `operand`. Add one.",
    )
    if field.signature:
        with at(f"{key}.signature"):
            Signature.parse(field.signature)


def _shape(key: str, field: Field) -> None:
    require(
        field.size or not (field.count is not None and (field.record or field.type == "string")),
        key,
        "needs the `size` of one item, in bytes. Add it.",
    )
    require(
        not field.size or field.count is not None or field.type == "string",
        key,
        "has a `size`, which only strings and lists have. Choose a number's width with `type`, such as i16.",
    )
    require(
        field.keep is None or (field.record and isinstance(field.count, int | str)),
        key,
        "has `keep`, which needs a `record` and one `count`. Add them.",
    )
    try:
        b"a\0\0\0".decode(codecs.lookup(field.encoding).name, "replace")
    except (LookupError, ValueError):
        raise UsageError(f"`{key}.encoding` is unknown. Use one such as utf-8 or cp1252.") from None


def _roots(field: Field) -> int:
    return sum(map(bool, (field.symbol, field.signature, field.within)))


def _needs(field: Field) -> set[str]:
    """The names that must be known before this field can be."""
    count = field.count if isinstance(field.count, str) else 0
    inner = names_in(field.keep or 0).union(*map(_needs, field.record.values())) - set(field.record)
    return inner | names_in(field.value or 0) | names_in(count) | set(filter(None, [field.within]))
