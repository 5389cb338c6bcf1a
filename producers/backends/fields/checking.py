"""What every part of a file's validation needs."""

import contextlib
import graphlib
import keyword
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from longplay.producers.backends.fields.definition import FieldFile, MemoryField
from longplay.schemas import expressions
from longplay.schemas.errors import LongplayError, UsageError, unknown
from longplay.schemas.expressions import Expression

MODEL_FACING = False
File = TypeVar("File", bound=FieldFile, covariant=True)
TAKEN = "has a name that is taken. Rename it."


class FileChecker(Generic[File]):
    """A file that is being checked, and the names that its expressions have used so far."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.used: set[str] = set()
        self._members = record_members(file)

    def expressions(self, key: str, names: Collection[str], *parts: Expression | None) -> None:
        """Checks the expressions under a key, which may use these names."""
        with at(key):
            for part in parts:
                if part is not None:
                    expressions.check(part, names, self._members)
                    self.used |= expressions.names_in(part)


def record_members(file: FieldFile) -> set[str]:
    """Every name that may follow a dot."""
    return {"index", *_members([*file.fields.values(), *file.constants.values()])}


def _members(value: Any) -> Iterator[str]:
    match value:
        case MemoryField():
            yield from _members(value.record)
        case dict():
            yield from value
            yield from _members(list(value.values()))
        case list():
            for item in value:
                yield from _members(item)


def mistake(key: str, problem: str) -> UsageError:
    return UsageError(f"`{key}` {problem}")


@contextlib.contextmanager
def at(key: str) -> Iterator[None]:
    """A block whose errors are mistakes under this key."""
    try:
        yield
    except LongplayError as error:
        raise UsageError(f"`{key}`: {error}") from None


def declare(key: str, new: Collection[str], names: set[str]) -> set[str]:
    """The names together with the new ones, which must be free and fit for an expression."""
    for name in new:
        place = f"{key}.{name}"
        if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
            raise mistake(place, "cannot be used in an expression. Rename it, with letters, digits and _.")
        if name in names or name in expressions.RESERVED:
            raise mistake(place, TAKEN)
    return names | set(new)


def require_known(key: str, what: str, names: Iterable[str | None], known: Collection[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            raise UsageError(f"`{key}`: {unknown(what, name, known)}")


def require_no_cycle(key: str, needs: Mapping[str, Iterable[str]]) -> None:
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        circle = " needs ".join(reversed(error.args[1]))
        raise mistake(key, f"go in a circle: {circle}. Change one of them.") from None
