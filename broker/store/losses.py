"""Reports of damage to a store. The keeper leaves them in `damaged/`, for the next command to act on."""

import secrets
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from longplay.broker.store.blocks import Block
from longplay.broker.store.inventory import MessageSpan
from longplay.broker.system import disk

FOLDER = "damaged"
REPORT = "loss.json"
NOTICE = "notice.txt"  # It takes the report's place once a command has acted on that.
REINDEXED = "reindexed"  # In the broker's folder, this file says that deleted messages may be back.


class Loss(Struct):
    """What one block lacks. A run that was archived leaves blocks too, so not all of it need be missed."""

    stream: str
    runs: dict[str, list[MessageSpan]] = {}  # As the inventory tells.
    unreadable_bytes: int = 0
    # Where damage lies past what the inventory knew: the runs that were being written about then.
    suspects: list[str] = []
    next_seq: int | None = None  # Of the first record after that damage, if there is one.
    in_flight: bool = False  # That damage is only at the very end, in a write that was never synced.


def report(home: Path, block: Block, loss: Loss, data: bytes = b"") -> None:
    """Keeps the report in a new folder, with the block's bytes as they were found."""
    folder = home / FOLDER / f"{time.strftime('%Y%m%d-%H%M%S')}-{block.name}-{secrets.token_hex(2)}"
    folder.mkdir(parents=True)
    try:
        if data:
            disk.write_whole(folder / block.path.name, data)
        disk.write_whole(folder / REPORT, msgspec.json.encode(loss))
    except OSError:
        (folder / block.path.name).unlink(missing_ok=True)  # The block itself is still as it was.
        folder.rmdir()
        raise
    for parent in (folder.parent, home):
        disk.sync(parent)


def pending(home: Path) -> dict[Path, Loss]:
    """The reports that no command has acted on, by folder."""
    return {
        path.parent: msgspec.json.decode(path.read_bytes(), type=Loss)
        for path in sorted((home / FOLDER).glob(f"*/{REPORT}"))
    }


def needs_settling(home: Path) -> bool:
    """Whether the keeper has left anything for a command to act on."""
    return (home / REINDEXED).exists() or any((home / FOLDER).glob(f"*/{REPORT}"))


def notices(home: Path) -> list[str]:
    """What was lost, for each damage whose folder is still there."""
    return [path.read_text("utf-8") for path in sorted((home / FOLDER).glob(f"*/{NOTICE}"))]
