"""One entry on one worker: whether this machine can play it, and playing it."""

import asyncio
import contextlib
import dataclasses
import re
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from longplay.broker.log import Log, RoleTakenError
from longplay.broker.source import LoggedRun
from longplay.broker.system.tasks import first
from longplay.consumers.catalog import is_running
from longplay.ops.config import plugins
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.config.secrets import secret_variables
from longplay.ops.outside import checks
from longplay.ops.process import remote_host, roles
from longplay.ops.queue.config import QueueConfig
from longplay.ops.run import define, model_limits
from longplay.ops.run.resume import ResumeOverrides, resume_run
from longplay.ops.run.start import PreparedRun, prepare, require_room, start_run
from longplay.projections.queue import EntryOutcome, QueueEntry, refusal
from longplay.projections.scorecard import Scorecard
from longplay.schemas import events
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line

# A word with a slash in it, without the quotes, brackets and punctuation around it.
_PATH_OR_ADDRESS = re.compile(r"[^\s'\"`(]*[/\\]\S*?(?=[.,:;)'\"`]*(\s|$))")


def explain(error: Exception) -> str:
    """An error in words, with its place if it is in a user's code."""
    return str(error) if isinstance(error, LongplayError) else plugins.blame(error)


def public(reason: str) -> str:
    """A reason as the log may hold it: without this machine's keys, paths and addresses."""
    for name, value in secret_variables(shortest=8).items():
        reason = reason.replace(value, name)
    return one_line(_PATH_OR_ADDRESS.sub("…", reason), 300)


async def prepare_order(
    home: Home, log: Log, config: QueueConfig, order: events.Order, begun: EntryOutcome | None = None
) -> PreparedRun:
    """The run that an order means on this machine. Raises LongplayError if it cannot be played here."""
    if problem := refusal(order, config.offer):
        raise UsageError(f"Its own file does not allow that. {problem}")
    source, chosen = config.games[order.game].source, config.settings_for(order)
    origin = config.path.parent
    checks.check_program(chosen.model, origin)
    if begun and begun.host and begun.host == chosen.host and await remote_host.is_online(log, begun.host):
        launch = LaunchConfig(source)  # That host is not idle: it keeps the game for this very run.
        chosen = await define.fitted(chosen, begun.run.game)
        start, _ = define.plan(chosen, begun.run.game, launch.find_if_here(), begun.run.prompt, begun.host)
        return PreparedRun(launch, start, origin=origin)
    prepared = await prepare(log, source, chosen)
    own = prepared.start.rules.budget.max_turns
    if order.max_turns and (own is None or order.max_turns < own):
        prepared = await prepare(log, source, config.settings_for(order, max_turns=order.max_turns))
    await require_room(home, log)
    return dataclasses.replace(prepared, origin=origin)


async def outcome_of(log: Log, run: str) -> EntryOutcome:
    return await LoggedRun(log, run).fold(EntryOutcome())


async def check_resumable(log: Log, run: str, outcome: EntryOutcome, prepared: PreparedRun) -> None:
    """Raises unless a run's log, by which it would be played, says what this machine would have written."""
    ours = _essentials(prepared.start)
    for start in (outcome.run, await roles.definition(log, run)):
        if differing := [name for name, value in _essentials(start).items() if value != ours[name]]:
            raise UsageError(f"Run {run} was started with another {differing[0]} than its own file gives.")
    if await is_running(log, run):
        raise UsageError(f"Run {run} is still running.")


def _essentials(start: events.RunStarted) -> dict[str, object]:
    """What two workers must agree on. Prices are left out, since their price lists may differ."""
    model, *fallback = (replace(model_limits.as_given(one), prices=None) for one in start.models)
    return {
        "model": model,
        "fallback": fallback,
        "game": start.game.name,
        "build": start.game.build,
        "scenario": start.scenario.name,
        "seed": start.seed,
    }


async def play(
    home: Home, log: Log, entry: QueueEntry, prepared: PreparedRun, stop_reason: Callable[[], Awaitable[str]]
) -> None:
    """Starts or resumes the entry's run, and stops it in order once `stop_reason` returns."""
    assert entry.run
    run, interrupted = entry.run, asyncio.Event()
    if entry.spent is None:
        playing = start_run(home, log, prepared, run, interrupted, reuse_id=False)
    else:
        playing = _resume(home, log, run, prepared, interrupted)
    await first(playing, _stop_when_told(log, run, stop_reason, interrupted))


async def _resume(
    home: Home, log: Log, run: str, prepared: PreparedRun, interrupted: asyncio.Event
) -> Scorecard:
    """Resumes a run, with this machine's cap if that is lower, and its timeout if that is longer."""
    logged = await outcome_of(log, run)
    cap, timeout = prepared.start.rules.run.max_cost, prepared.start.rules.retry.request_timeout
    is_lower = cap is not None and (logged.spending.cap is None or cap < logged.spending.cap)
    is_longer = (timeout or 0) > (logged.run.rules.retry.request_timeout or 0)
    return await resume_run(
        home,
        log,
        run,
        interrupted,
        max_cost=cap if is_lower else None,
        overrides=ResumeOverrides(timeout if is_longer else None),
        host=prepared.start.host or "local",
        launch=prepared.launch,
        reason="Its next worker's own cap is lower." if is_lower else "",
        own_agent=(prepared.start.model.name, prepared.origin),
    )


async def _stop_when_told(
    log: Log, run: str, stop_reason: Callable[[], Awaitable[str]], interrupted: asyncio.Event
) -> None:
    """Keeps asking a run to stop, under the role `worker`, which tells that from a person's Stop."""
    reason = await stop_reason()
    while True:
        outcome = await outcome_of(log, run)
        if outcome.start and not (outcome.stop or outcome.finished):  # Sooner, a resume would withdraw it.
            with contextlib.suppress(RoleTakenError):
                writer = await log.claim(run, "worker")
                await writer.append(events.StopRequested(reason))
        elif outcome.complete:
            interrupted.set()  # Only its debriefing is left.
        await asyncio.sleep(2)
