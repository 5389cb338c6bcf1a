"""What the process of a projection is asked to do, and what it answers, one JSON object a line."""

from msgspec import Struct

from longplay.consumers.tables.column_types import Columns
from longplay.ops.tables.definitions import Origin


class DueRun(Struct, frozen=True):
    """A run to fold. `identity` tells it from another of its name, and `stamp` changes as it grows."""

    run: str
    stamp: str
    identity: str = ""
    started_at: int = 0
    file: str | None = None


class Job(Struct, frozen=True):
    origin: Origin
    runs: list[DueRun]
    snapshots: str = ""  # The folder for the state of live runs.
    allowed: dict[str, str] | None = None  # If given, the only files of the user's that may be run.
    has_low_priority: bool = False


class FileRead(Struct, tag=True):
    path: str
    fingerprint: str


class Loaded(Struct, tag=True):
    declared: Columns


class Progress(Struct, tag=True):
    """The projection has come this far through the current run. It also shows that it does not hang."""

    share: float


class Chunk(Struct, tag=True):
    """Some of the current run's rows, as a JSON array."""

    count: int
    rows: str


class Folded(Struct, tag=True):
    """The current run is done. With a `failure`, its chunks do not count."""

    columns: Columns = {}
    failure: str = ""


class Ended(Struct, tag=True):
    """The job is done, unless there is a `problem` that no one run is to blame for."""

    problem: str = ""


Message = FileRead | Loaded | Progress | Chunk | Folded | Ended
CODE_CHANGED = "Its code has changed. Run `longplay tables` to build it again."
