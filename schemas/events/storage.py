"""What happens to runs in the store: archiving, importing and damage."""

import hashlib

from longplay.schemas.events.body import Body

ARCHIVE_SCOPE = "_archive"
STORE_SCOPE, STORE_ROLE = "_store", "store"


def import_scope(run: str) -> str:
    """Where the imports of one run are noted. A run's id may be as long as a scope's, so it is hashed."""
    return f"_import-{hashlib.sha256(run.encode()).hexdigest()[:32]}"


class RunArchived(Body, frozen=True):
    """A run's events move from the broker to an export with this hash. In the scope `_archive`."""

    kind = "run.archived"
    writers = ("operator",)
    run: str
    sha256: str
    through: int | None = None  # The broker dropped the run's events up to this sequence, or else all.


class ImportStarted(Body, frozen=True):
    """A run is being imported. Until `import.finished`, what the broker holds of it does not count."""

    kind = "import.started"
    writers = ("import",)
    run: str
    fresh: bool  # The broker held none of the run before.


class ImportFinished(Body, frozen=True):
    """The broker holds all of the imported run."""

    kind = "import.finished"
    writers = ("import",)
    run: str


class RunDamaged(Body, frozen=True):
    """Damage to the store took events or blobs of this run, which is therefore not valid."""

    kind = "run.damaged"
    writers = ("store",)
    reason: str


class StoreDamaged(Body, frozen=True):
    """Events before this one were lost, so what was computed from them is void. In the scope `_store`."""

    kind = "store.damaged"
    writers = ("store",)
    runs: tuple[str, ...]
