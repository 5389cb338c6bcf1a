"""A console's memory as fields read it, and results that are kept until the bytes behind them change."""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from longplay.producers.backends.consolefile.definition import Field
from longplay.producers.backends.emulator import cores
from longplay.producers.backends.emulator.consoles import Console
from longplay.producers.backends.fields.memory import Memory
from longplay.producers.backends.fields.reader import FieldReader
from longplay.producers.game import UnreadableError
from longplay.schemas.errors import UsageError

MODEL_FACING = False
T = TypeVar("T")
_Span = tuple[int, int, int | None]  # An address, a length and a bank.
_BANK = 2**32  # A banked address is this, times one more than its bank, above the processor's address.


class ConsoleMemory(Memory):
    """A core's memory, which notes what is read of it."""

    def __init__(self, core: cores.Memory, console: Console) -> None:
        self.core, self._console = core, console
        self.pointer_size = 4 if console.name == "gba" else 2
        self._seen: set[_Span] = set()

    def read(self, address: int, size: int) -> bytes:
        if not size:
            return b""
        above, address = divmod(address, _BANK)
        span = (address, size, above - 1 if above else None)
        try:
            data = self.core.read(*span)
        except UsageError as error:  # A pointer or a count has led there.
            raise UnreadableError("unavailable", str(error)) from None
        self._seen.add(span)
        return data

    def traced(self, work: Callable[[], T]) -> tuple[T, list[_Span]]:
        """What `work` returns, and the bytes that it read."""
        self._seen = set()
        return work(), self._joined(self._seen)

    def _joined(self, spans: Iterable[_Span]) -> list[_Span]:
        """The same bytes in fewer reads."""
        joined: list[_Span] = []
        for address, size, bank in sorted(spans, key=lambda span: span[0]):
            start, length, its_bank = joined[-1] if joined else (0, -1, None)
            both = (start, max(length, address + size - start), bank)
            if bank == its_bank and address <= start + length and not self._console.unreadable(*both):
                joined[-1] = both
            else:
                joined.append((address, size, bank))
        return joined


class Cached(Generic[T]):
    """A function of the memory alone. A call costs only a comparison, unless bytes that it used changed."""

    def __init__(self, memory: ConsoleMemory, work: Callable[[], T]) -> None:
        self._memory, self._work = memory, work
        self._spans: list[_Span] = []
        self._bytes: list[bytes] | None = None
        self._result: T

    def __call__(self) -> T:
        if self._now() != self._bytes:
            self._result, self._spans = self._memory.traced(self._work)
            self._bytes = self._now()
        return self._result

    def _now(self) -> list[bytes]:
        read = self._memory.core.read
        return [read(*span) for span in self._spans]


class ConsoleFieldReader(FieldReader):
    """Reads fields at their `address`, in their `bank`."""

    fields: Mapping[str, Field]

    def _root(self, name: str) -> int:
        field = self.fields[name]
        return (field.address or 0) + (0 if field.bank is None else (field.bank + 1) * _BANK)
