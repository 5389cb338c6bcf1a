"""Messages that no observation had told when a game was closed, kept for the game that is restored."""

from pathlib import Path

import msgspec

from longplay.producers.messages import Batch, Inbox


def keep(inbox: Inbox, file: Path) -> None:
    inbox.keep_unless_in("")
    if (unread := inbox.take()).messages:
        draft = file.with_suffix(".new")
        draft.write_bytes(msgspec.json.encode(unread))
        draft.replace(file)


def recover(inbox: Inbox, file: Path, clock: float | None) -> None:
    """`clock` is that of the restored save, or None for a new game. Later messages were undone."""
    if not file.exists():
        return
    unread = msgspec.json.decode(file.read_bytes(), type=Batch)
    file.unlink()
    if clock is not None and (kept := tuple(m for m in unread.messages if (m.clock or 0) <= clock)):
        inbox.put_back(Batch(kept, unread.left_out))
