"""What happens to runs in the store: archiving, importing and damage."""

import hashlib

from longplay.schemas.events.body import Body

ARCHIVE_SCOPE = "_archive"
STORE_SCOPE, STORE_ROLE = "_store", "store"


def import_scope(run: str) -> str:
    """The scope of one run's import events. The run's id is hashed, since it might be too long."""
    return f"_import-{hashlib.sha256(run.encode()).hexdigest()[:32]}"


class RunArchived(Body, frozen=True):
    """A run moved to the archive.

    `sha256` is the hash of its export. It is written in the scope `_archive`.
    """

    kind = "run.archived"
    writers = ("operator",)
    run: str
    sha256: str
    through: int | None = None  # The broker dropped the run's events up to this sequence, or else all.


class ImportStarted(Body, frozen=True):
    """An import began.

    Until `import.finished`, what the broker holds of the run does not count.
    """

    kind = "import.started"
    writers = ("import",)
    run: str
    fresh: bool  # The broker held none of the run before.


class ImportFinished(Body, frozen=True):
    """An import is complete."""

    kind = "import.finished"
    writers = ("import",)
    run: str


class RunDamaged(Body, frozen=True):
    """This run lost events or blobs to damage.

    It is therefore not valid.
    """

    kind = "run.damaged"
    writers = ("store",)
    reason: str


class StoreDamaged(Body, frozen=True):
    """The store lost events.

    Whatever was computed from earlier events is void. It is written in the scope `_store`.
    """

    kind = "store.damaged"
    writers = ("store",)
    runs: tuple[str, ...]
