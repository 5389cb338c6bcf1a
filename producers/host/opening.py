"""What is checked, carried over and logged when a game is opened, for the first time or again."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from longplay.broker import snapshots
from longplay.producers import game_files
from longplay.producers.game import Game, Reading, Result, Session
from longplay.producers.host.sampler import standing_of
from longplay.producers.messages import Batch, Inbox
from longplay.projections.host_state import HostState, fingerprint
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import GameOpened, ToolCalled, ToolFinished

_CLOCK_GRAIN = 0.05  # Game seconds.


def check_can_open(state: HostState, game: Game) -> None:
    """Raises unless this machine's game can go on with the run."""
    spec = state.run.game
    if state.opened and spec.restores == "never" and state.would_lose_play:
        raise LongplayError(f"{spec.title} cannot be restored.")
    here = msgspec.structs.replace(game.describe(), files=game_files.of(game))
    if not here.has_build_of(spec):
        raise LongplayError(f"This machine has {here.build}, and the run needs {spec.build}.")
    if changed := spec.changed_files(here):
        raise LongplayError(changed)
    if differing := sorted(set(here.assists) ^ set(spec.assists)):
        raise LongplayError(
            f"This host and the run differ in their assists: {'; '.join(differing)}. "
            "Give the host the game options that the run started with."
        )


def repeat_inputs(
    state: HostState, session: Session, use_tool: Callable[[str, str], Result], note: Callable[[int], None]
) -> None:
    """Restores a game that keeps no saves, by making again the calls that it cannot skip.

    `note` is told the number of each that has been made.
    """
    skipped = session.skip_inputs([digest for _, _, digest in state.inputs])
    if (
        skipped < len(state.inputs) and not state.run.game.seeded
    ):  # It may look the same, and be another game.
        raise LongplayError(
            "It does not repeat from its seed, and this machine has no snapshot of where it stood. "
            "Resume the run where it was played."
        )
    for number, (tool, arguments, expected) in enumerate(state.inputs[skipped:], skipped + 1):
        result = use_tool(tool, arguments)
        if (result.digest or fingerprint(result.text)) != expected:
            raise LongplayError(f"Fed the same inputs, it showed another screen after input {number}.")
        session.inbox.keep_unless_in(result.text)
        note(number)


def cut_short_line(state: HostState) -> ToolCalled | None:
    """The move that was being typed when a game was lost, if that game is restored by its inputs."""
    spec = state.run.game
    if spec.restores != "inputs" or not spec.takes_lines:
        return None
    return next(
        (call for call in state.owed if call.call_id in state.started and state.changes_game(call)), None
    )


def check_restored(saved_at: float | None, clock: float | None, may_run_on: bool) -> None:
    """Raises unless the clock is back where it was saved. A game that cannot pause at once `may_run_on`."""
    if saved_at is None or clock is None:
        return
    late = clock - saved_at
    if late < -_CLOCK_GRAIN or (late > _CLOCK_GRAIN and not may_run_on):
        raise LongplayError(
            f"It was saved at {saved_at:g} game seconds, and came back at {clock:g}. "
            "Run `longplay game check` on it."
        )


def opened_event(state: HostState, reading: Reading) -> GameOpened:
    """The event that says how the game stands, and whether play was undone."""
    spec = state.run.game
    is_another_game = not (
        spec.seeded or state.save or state.inputs
    )  # Than the one that the player has seen.
    rolled_back = state.opened and (state.would_lose_play or is_another_game)
    when = f"at {reading.clock:g} game seconds" if spec.clock else "before the interrupted input"
    notice = f"The game crashed and was restored as it stood {when}. All that came after is undone."
    return GameOpened(standing_of(reading), state.opened, rolled_back, notice if rolled_back else "")


def interrupted_results(state: HostState, rolled_back: bool) -> list[ToolFinished]:
    """The results of the open calls that will never be run. Only one that has not started may still be."""
    if state.run.game.restores_mid_call:  # No open call has reached this copy of it, so none is undone.
        return []
    waiting = set() if rolled_back else {call.call_id for call in state.owed} - state.started
    text = "The game stopped during this call."
    remedy = "It will not be run again. Check the new observation for what it did."
    return [
        ToolFinished(call_id, "interrupted", text, remedy)
        for call_id in state.calls
        if call_id not in waiting
    ]


def keep_unread(inbox: Inbox, file: Path) -> None:
    """Writes the messages that no observation has told to a file, for the game that is restored."""
    inbox.keep_unless_in("")
    unread = inbox.take()
    if unread.messages:
        snapshots.save(file, unread)


def recover_unread(inbox: Inbox, file: Path, clock: float | None) -> None:
    """Puts back the messages from before the restored save's `clock`. That is None for a new game."""
    if not file.exists():
        return
    unread = msgspec.json.decode(file.read_bytes(), type=Batch)
    file.unlink()
    kept = tuple(one for one in unread.messages if clock is not None and (one.clock or 0) <= clock)
    if kept:
        inbox.put_back(Batch(kept, unread.left_out))
