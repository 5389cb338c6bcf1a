"""What every part of the proofreading needs."""

import contextlib
import graphlib
import keyword
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from longplay.producers.backends.tomlgame import expressions
from longplay.producers.backends.tomlgame.definition import Definition, Field
from longplay.producers.backends.tomlgame.expressions import Expression
from longplay.schemas.errors import LongplayError, UsageError, unknown

TAKEN = "has a name that is taken. Rename it."


class FileChecker:
    """A file, and the names that its expressions have used so far."""

    def __init__(self, file: Definition) -> None:
        self.file = file
        self.used: set[str] = set()
        self._members = record_members(file)

    def expressions(self, key: str, parts: Iterable[Expression | None], names: Collection[str]) -> None:
        with at(key):
            for part in parts:
                if part is not None:
                    expressions.check(part, names, self._members)
                    self.used |= expressions.names_in(part)


def record_members(file: Definition) -> set[str]:
    """Every name that may follow a dot."""

    def within(value: Any) -> Iterator[str]:
        value = value.record if isinstance(value, Field) else value
        yield from value if isinstance(value, dict) else ()
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
            yield from within(item)

    return {"index", *within([*file.fields.values(), *file.constants.values()])}


def declared(key: str, new: Collection[str], names: set[str]) -> set[str]:
    """The names, with the new ones."""
    for name in new:
        require(
            name.isascii() and name.isidentifier() and not keyword.iskeyword(name),
            f"{key}.{name}",
            "cannot be used in an expression. Rename it, with letters, digits and _.",
        )
        require(name not in names | expressions.RESERVED, f"{key}.{name}", TAKEN)
    return names | set(new)


@contextlib.contextmanager
def at(key: str) -> Iterator[None]:
    try:
        yield
    except LongplayError as error:
        raise UsageError(f"`{key}`: {error}") from None


def require(holds: object, key: str, problem: str) -> None:
    if not holds:
        raise UsageError(f"`{key}` {problem}")


def among(key: str, what: str, names: Iterable[str | None], known: Collection[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            raise UsageError(f"`{key}`: {unknown(what, name, known)}")


def no_circle(key: str, needs: Mapping[str, Iterable[str]]) -> None:
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        circle = " needs ".join(error.args[1][::-1])
        raise UsageError(f"`{key}` go in a circle: {circle}. Change one of them.") from None
