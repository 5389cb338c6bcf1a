"""The progress of a run or a series on the terminal: a line for what happens, and a live status below."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from rich.live import Live
from rich.segment import Segment, Segments
from rich.status import Status
from rich.style import Style
from rich.text import Text

from longplay.broker.follower import UNHURRIED
from longplay.broker.log import subjects
from longplay.broker.system.tasks import first
from longplay.ops.display.console import SECONDS_BETWEEN_LINES, error_console
from longplay.ops.series.series_log import SeriesLog
from longplay.producers.role_follower import RoleFollower
from longplay.projections import agent_formatting, milestone_news, schedule
from longplay.projections.formatting import UNKNOWN, at_least, limited, money, number
from longplay.projections.scorecard import ScorecardFold
from longplay.projections.series import Series
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import Standing
from longplay.schemas.text import one_line

_VERBS = {True: "won", False: "lost", None: "ended"}
_Line = tuple[str, str]  # A text and its style.


async def show_progress(follower: RoleFollower[ScorecardFold]) -> None:
    """Prints the run's name, and what happens from now on until it has finished."""
    run, console = follower.view, error_console()
    console.print(Text(f"Run {run.name}, on the host {run.host}" if run.host else f"Run {run.name}"))
    if run.run.model.provider == "person":  # The terminal is the player's.
        return
    open_calls: dict[str, events.ToolCalled] = {}
    waiting: list[Segment] = []  # Segments need no layout, which costs Rich as much as the event did.
    milestones = _MilestoneLines(run)
    next_note_at = 0.0

    def note(event: Event) -> None:
        nonlocal next_note_at
        if words := catching_up(event):
            status.update(words.capitalize())
            if not console.is_terminal and event.at >= next_note_at:  # A file gets no status.
                waiting.append(Segment(f"{words.capitalize()}\n"))
                next_note_at = event.at + SECONDS_BETWEEN_LINES * 1000
        for text, style in filter(None, (_line(event, run, open_calls), *milestones.new())):
            waiting.append(Segment(f"{text}\n", Style.parse(style)))

    async def print_lines() -> None:
        while waiting or not run.finished:
            await follower.until(lambda: waiting or run.finished)
            console.print(Segments(waiting), end="")
            waiting.clear()

    async def show_status(status: Status) -> None:
        samples = subjects(run.name, "feed", "host", events.ReaderSampled.kind)
        while console.is_terminal:
            last = await follower.log.last(samples)
            if last and isinstance(last.data, events.ReaderSampled) and last.data.status == "ok":
                status.update(Text(_status(run, last.data)))
            await asyncio.sleep(0.5)
        await asyncio.Future()

    follower.listen = note
    try:
        with console.status("Starting the game") as status:
            await first(print_lines(), show_status(status))
    finally:
        follower.listen = None


class _MilestoneLines:
    """The lines on the milestones that a run reaches or loses from now on."""

    def __init__(self, run: ScorecardFold) -> None:
        self._achievements = run.achievements
        self._seen = self._achievements.now.reached
        self._told = milestone_news.turns_of(self._achievements.results())

    def new(self) -> list[_Line]:
        if self._achievements.now.reached is self._seen:
            return []
        self._seen, results = self._achievements.now.reached, self._achievements.results()
        news, self._told = milestone_news.news(results, self._told), milestone_news.turns_of(results)
        name, share = milestone_news.name, milestone_news.share(results)
        return [
            *((f"Milestone undone: {name(one)} ({share})", "yellow") for one in news.undone),
            *((f"Milestone: {name(one.name)} ({share})", "bold green") for one in news.reached),
        ]


def _status(run: ScorecardFold, now: events.ReaderSampled | Standing) -> str:
    start, parts = run.run, []
    if now.clock is not None:
        budget = start.rules.budget.game_seconds
        parts.append(f"game time {number(now.clock)} s" + (f" of {number(budget)} s" if budget else ""))
    parts.append(f"score {number(run.score_of(now.stats))}")
    if run.requests.cost:
        parts.append(at_least(run.requests.cost, run.requests.unpriced(ended=False)))
    return ", ".join(parts)


def _line(event: Event, run: ScorecardFold, open_calls: dict[str, events.ToolCalled]) -> _Line | None:
    """What to print for an event. A call is kept in `open_calls`, and printed with its result."""
    match event.data:
        case events.TurnStarted(turn=turn) if run.standing:
            return f"Turn {turn} ({_status(run, run.standing)})", "bold"
        case events.ModelReplied(reply=reply) if reply.status != "ok":
            return f"  The reply was {reply.status}. {one_line(reply.detail, 200)}", "yellow"
        case events.ModelReplied(reply=reply, purpose=purpose) if reply.text:
            prefix = {"play": "", "metered": "(its model) "}.get(purpose, f"({purpose}) ")
            return f"  {prefix}{one_line(reply.text, 200)}", "italic"
        case events.AgentCalled(reason=reason) if reason.strip():
            return f"  {one_line(reason, 200)}", "italic"
        case events.AgentNoted(text=text):
            return f"  Note: {one_line(text, 200)}", "italic"
        case events.AgentJoined(confinement=confinement) if agent := run.outside:
            return agent_formatting.joining(confinement, agent.started, is_first=agent.joins == 1), "dim"
        case events.ToolCalled() as call if call.by in ("model", "executor"):
            open_calls[call.call_id] = call
        case events.ToolFinished() as result if result.call_id in open_calls:
            return _call_line(open_calls.pop(result.call_id), result)
    return trouble(event)


def catching_up(event: Event) -> str | None:
    """How far the host has come in making past play again, if the event tells that."""
    match event.data:
        case events.GameNoted(events.CATCH_UP_TOPIC, {"done": int(done), "total": int(total)}):
            return f"making the play so far again: {done:,} of {total:,} steps"
    return None


def trouble(event: Event) -> _Line | None:
    """What to print for an event that is no part of ordinary play."""
    match event.data:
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
        case events.AgentLeft(reason=reason):
            return f"The agent left. {one_line(reason)}", "yellow"
        case events.StopRequested(reason=reason):
            return f"Stopping: {one_line(reason)}", "yellow"
    return None


def _call_line(call: events.ToolCalled, result: events.ToolFinished) -> _Line:
    indent = "    executor: " if call.is_hosts else "  "
    text = f"{indent}{one_line(f'{call.name} {call.arguments}', 100)} -> {result.status}"
    if result.status == "ok":
        return text, "dim"
    return f"{text}: {one_line(result.text, 120)}", "yellow"


class SeriesProgress:
    """The runner's observer for the command line."""

    def __init__(self, series_log: SeriesLog, quiet: bool) -> None:
        self._log, self._series = series_log.log, series_log.series
        self._console = error_console(quiet)
        self._is_live = self._console.is_terminal and not quiet
        self._playing: dict[str, ScorecardFold] = {}

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(one_line(text), style))

    def launched(self, run: str, step: schedule.NextAction) -> None:
        verb = "goes on" if step.resumes else "starts"
        share = f", with up to {money(step.allowance)}" if step.allowance else ""
        self.say(f"{run} {verb}: {title_of(self._series, run)}{share}", "dim")

    def collected(self, run: str, detail: str) -> None:
        listed = self._series.listing(run)
        if listed.counts:
            result = f"{_VERBS[listed.won]}: {listed.ending}, score {number(listed.score)}"
            self.say(f"{run} {result}. [{self._total()}]")
        else:
            result = f"did not finish: {listed.ending or 'interrupted'}. {detail}".rstrip()
            self.say(f"{run} {result} [{self._total()}]", "yellow")

    @contextlib.asynccontextmanager
    async def watching(self, run: str) -> AsyncIterator[None]:
        if not self._is_live:
            yield
            return
        async with RoleFollower(self._log, run, ScorecardFold, UNHURRIED).following() as follower:
            self._playing[run] = follower.view
            try:
                yield
            finally:
                del self._playing[run]

    async def show_status(self) -> None:
        """Keeps the status up to date, until it is cancelled."""
        if self._is_live:
            with Live(console=self._console, auto_refresh=False, transient=True) as live:
                while True:
                    lines = (f"  {line}" for line in self._standings())
                    live.update(Text("\n".join([self._total(), *lines]), "bold"), refresh=True)
                    await asyncio.sleep(1)
        await asyncio.Future()

    def _standings(self) -> list[str]:
        return [f"{run}: {_standing(view)}" for run, view in self._playing.items()]

    def _total(self) -> str:
        series = self._series
        unrecorded = sum(
            max(0, view.spending.settled - series.attempts[run].result.spent_usd)
            for run, view in self._playing.items()
        )
        done, most = schedule.extent(series)
        cap = f" of {money(series.limits.max_cost)}" if series.limits.max_cost else ""
        return f"{done} of {upper_bound(series, most)} runs, cost {spent(series, unrecorded)}{cap}"


def spent(series: Series, unrecorded: float = 0) -> str:
    """A series' cost in words. A run whose cost is unknown does not hide what the others have spent."""
    usd = series.spent + unrecorded
    if series.cost is not None:
        return money(usd)
    return f"{money(usd)} plus an unknown amount" if usd else UNKNOWN


def upper_bound(series: Series, runs: int) -> str:
    """A count of runs in words. A campaign may need fewer."""
    return f"at most {runs}" if series.definition.campaign else str(runs)


def title_of(series: Series, run_id: str) -> str:
    """What tells a run from the others of its series."""
    run = series.listing(run_id)
    parts = [run.model]
    if run.prompt != "default":
        parts.append(f"prompt {run.prompt}")
    parts.append(series.task_of(run_id))
    if run.seed is not None:
        parts.append(f"seed {run.seed}")
    if run.episode > 1:
        parts.append(f"episode {run.episode}")
    if run.parent:
        parts.append(f"from {run.parent.place} of {run.parent.run}")
    if run.attempt > 1:
        parts.append(f"attempt {run.attempt}")
    return ", ".join(parts)


def _standing(view: ScorecardFold) -> str:
    if not (view.start and view.standing):
        return "starting the game"
    score = number(view.score_of(view.standing.stats))
    words = f"{one_line(view.start.model.label, 60)}, turn {view.turn}, score {score}"
    if view.real_time.in_outage:
        return f"{words}, waiting for the provider"
    return f"{words}, ending" if view.finished else words
