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

from longplay.broker.log import Log, subjects
from longplay.broker.system.tasks import first
from longplay.ops.cli.output import duration
from longplay.producers.role_follower import RoleFollower
from longplay.projections.formatting import limited, money, number
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing
from longplay.schemas.text import one_line


class _Output:
    """Standard error for progress. What a closed terminal or pipe will not take is dropped."""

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
    """It never fails: an error while a display closes would take the place of its task's cancellation."""
    return Console(file=cast(IO[str], _Output()), highlight=False, soft_wrap=True, quiet=quiet)


async def show_progress(log: Log, story: RoleFollower[ScorecardFold]) -> None:
    """Prints what happens from now on, until the run has finished."""
    console = progress_console()
    tally, calls, lines = story.view, dict[str, events.ToolCalled](), list[tuple[str, str]]()

    async def print_lines() -> None:
        while lines or not tally.finished:
            await story.until(lambda: lines or tally.finished)
            # Rich's layout of a line costs as much as the event did, and these need none.
            console.print(
                Segments([Segment(f"{text}\n", Style.parse(style)) for text, style in lines]), end=""
            )
            lines.clear()

    async def show_status(status: Status) -> None:
        samples = subjects(tally.name, "feed", "host", events.ReaderSampled.kind)
        while console.is_terminal:
            last = await log.last(samples)
            if last and isinstance(sample := last.data, events.ReaderSampled) and sample.status == "ok":
                status.update(Text(_status(tally, sample)))
            await asyncio.sleep(0.5)
        await asyncio.Future()

    story.listen = lambda event: lines.extend(filter(None, [_line(event, tally, calls)]))
    try:
        with console.status("Starting the game") as status:
            await first(print_lines(), show_status(status))
    finally:
        story.listen = None


def _status(tally: ScorecardFold, now: events.ReaderSampled | Standing) -> str:
    start, parts = tally.run, []
    if now.clock is not None:
        budget = start.rules.budget.game_seconds
        parts.append(f"game time {duration(now.clock)}" + (f" of {duration(budget)}" if budget else ""))
    parts.append(f"score {number(start.scenario.score.of(now.stats))}")
    if tally.requests.cost:
        parts.append(money(tally.requests.cost))
    return ", ".join(parts)


def _line(event: Event, tally: ScorecardFold, calls: dict[str, events.ToolCalled]) -> tuple[str, str] | None:
    """The text and its style."""
    match event.data:
        case events.TurnStarted(turn=turn) if tally.standing:
            return f"Turn {turn} ({_status(tally, tally.standing)})", "bold"
        case events.ModelReplied(reply=reply) if reply.status != "ok":
            return f"  The reply was {reply.status}. {one_line(reply.detail, 200)}", "yellow"
        case events.ModelReplied(reply=reply, purpose=purpose) if reply.text:
            return f"  {'' if purpose == 'play' else f'({purpose}) '}{one_line(reply.text, 200)}", "italic"
        case events.ToolCalled() as call if call.by in ("model", "executor"):
            calls[call.call_id] = call
        case events.ToolFinished() as result if called := calls.pop(result.call_id, None):
            why = "" if result.status == "ok" else f": {one_line(result.text, 120)}"
            said = one_line(f"{called.name} {called.arguments}", 100)
            return (
                f"{'    executor: ' if called.is_hosts else '  '}{said} -> {result.status}{why}",
                "yellow" if why else "dim",
            )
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
