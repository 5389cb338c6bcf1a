"""Messages that no observation had told when a game was closed, kept for the game that is restored."""

from pathlib import Path

import msgspec

from longplay.broker import snapshots
from longplay.producers.messages import Batch, Inbox


def keep(inbox: Inbox, file: Path) -> None:
    """Writes the inbox's messages to the file, if it has any."""
    inbox.keep_unless_in("")
    unread = inbox.take()
    if unread.messages:
        snapshots.save(file, unread)


def recover(inbox: Inbox, file: Path, clock: float | None) -> None:
    """Puts back the messages from before the restored save's `clock`. That is None for a new game."""
    if not file.exists():
        return
    unread = msgspec.json.decode(file.read_bytes(), type=Batch)
    file.unlink()
    kept = tuple(one for one in unread.messages if clock is not None and (one.clock or 0) <= clock)
    if kept:
        inbox.put_back(Batch(kept, unread.left_out))
