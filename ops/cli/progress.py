"""A run's progress on the terminal: a line for what happens, and a live status where that can be shown."""

import asyncio
import contextlib
import sys
from typing import IO, cast

from rich.console import Console
from rich.segment import Segment, Segments
from rich.status import Status
from rich.style import Style
from rich.text import Text

from longplay.broker.log import subjects
from longplay.broker.system.tasks import first
from longplay.ops.cli.output import duration, say
from longplay.producers.role_follower import RoleFollower
from longplay.projections.formatting import limited, money, number
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing
from longplay.schemas.text import one_line

_Line = tuple[str, str]  # A text and its style.


class _LossyStderr:
    """Standard error, which drops what a closed terminal or pipe will not take."""

    def __init__(self) -> None:
        self._stream = sys.stderr

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def progress_console(quiet: bool = False) -> Console:
    """A console that never fails, since an error as a display closes would hide its task's cancellation."""
    return Console(file=cast(IO[str], _LossyStderr()), highlight=False, soft_wrap=True, quiet=quiet)


async def show_progress(story: RoleFollower[ScorecardFold]) -> None:
    """Prints the run's name, and what happens from now on until it has finished."""
    run, console = story.view, progress_console()
    say(f"Run {run.name}, on the host {run.host}" if run.host else f"Run {run.name}")
    if run.run.model.provider == "person":  # The terminal is the player's.
        return
    open_calls: dict[str, events.ToolCalled] = {}
    waiting: list[
        Segment
    ] = []  # Rich's layout of a line costs as much as the event did, and these need none.

    def note(event: Event) -> None:
        if line := _line(event, run, open_calls):
            text, style = line
            waiting.append(Segment(f"{text}\n", Style.parse(style)))

    async def print_lines() -> None:
        while waiting or not run.finished:
            await story.until(lambda: waiting or run.finished)
            console.print(Segments(waiting), end="")
            waiting.clear()

    async def show_status(status: Status) -> None:
        samples = subjects(run.name, "feed", "host", events.ReaderSampled.kind)
        while console.is_terminal:
            last = await story.log.last(samples)
            if last and isinstance(last.data, events.ReaderSampled) and last.data.status == "ok":
                status.update(Text(_status(run, last.data)))
            await asyncio.sleep(0.5)
        await asyncio.Future()

    story.listen = note
    try:
        with console.status("Starting the game") as status:
            await first(print_lines(), show_status(status))
    finally:
        story.listen = None


def _status(run: ScorecardFold, now: events.ReaderSampled | Standing) -> str:
    start, parts = run.run, []
    if now.clock is not None:
        budget = start.rules.budget.game_seconds
        parts.append(f"game time {duration(now.clock)}" + (f" of {duration(budget)}" if budget else ""))
    parts.append(f"score {number(start.scenario.score.of(now.stats))}")
    if run.requests.cost:
        parts.append(money(run.requests.cost))
    return ", ".join(parts)


def _line(event: Event, run: ScorecardFold, open_calls: dict[str, events.ToolCalled]) -> _Line | None:
    """What to print for an event. A call is kept in `open_calls`, and printed with its result."""
    match event.data:
        case events.TurnStarted(turn=turn) if run.standing:
            return f"Turn {turn} ({_status(run, run.standing)})", "bold"
        case events.ModelReplied(reply=reply) if reply.status != "ok":
            return f"  The reply was {reply.status}. {one_line(reply.detail, 200)}", "yellow"
        case events.ModelReplied(reply=reply, purpose=purpose) if reply.text:
            prefix = "" if purpose == "play" else f"({purpose}) "
            return f"  {prefix}{one_line(reply.text, 200)}", "italic"
        case events.ToolCalled() as call if call.by in ("model", "executor"):
            open_calls[call.call_id] = call
        case events.ToolFinished() as result if result.call_id in open_calls:
            return _call_line(open_calls.pop(result.call_id), result)
        case events.ModelFailed(message=message):
            return f"  The request failed: {one_line(message)}", "yellow"
        case events.ContextLimited() as limit:
            return one_line(limited(limit)), "yellow"
        case events.OutageBegan():
            return "The provider is out. Waiting for it, with the game paused.", "red"
        case events.WatchdogTripped(rule=rule, action=action, reason=reason):
            return f"Watchdog {rule} ({action}): {one_line(reason)}", "red"
        case events.WatchdogCleared(rule=rule):
            return f"Watchdog {rule}: clear.", "green"
        case events.RoleRestarted(role=role, exit_code=code):
            return f"The {role} ended with code {code}, and is started again.", "red"
        case events.GameOpened(restored=True, notice=notice):
            return one_line(notice) or "The game is restored.", "yellow"
        case events.StopRequested(reason=reason):
            return f"Stopping: {one_line(reason)}", "yellow"
    return None


def _call_line(call: events.ToolCalled, result: events.ToolFinished) -> _Line:
    indent = "    executor: " if call.is_hosts else "  "
    text = f"{indent}{one_line(f'{call.name} {call.arguments}', 100)} -> {result.status}"
    if result.status == "ok":
        return text, "dim"
    return f"{text}: {one_line(result.text, 120)}", "yellow"
