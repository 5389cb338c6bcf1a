"""One entry on one worker: whether this machine can play it, and playing it."""

import asyncio
import contextlib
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
from longplay.ops.process import remote_host, roles
from longplay.ops.queue.config import QueueConfig
from longplay.ops.run import define, model_limits, resume
from longplay.ops.run import start as playing
from longplay.ops.run.overrides import ResumeOverrides
from longplay.producers.watchdogs.watchdog import store_problem
from longplay.projections.formatting import resumption
from longplay.projections.queue import Entry, EntryOutcome, refusal
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line


def explain(error: Exception) -> str:
    return str(error) if isinstance(error, LongplayError) else plugins.blame(error)


def public(reason: str) -> str:
    """A reason as the log may hold it: without this machine's keys, paths and addresses."""
    for name, value in define.secret_variables().items():
        reason = reason.replace(value, name) if len(value) >= 8 else reason
    return one_line(re.sub(r"[^\s'\"`(]*[/\\]\S*?(?=[.,:;)'\"`]*(\s|$))", "…", reason), 300)


async def prepare(
    home: Home, log: Log, menu: QueueConfig, order: events.Order, begun: EntryOutcome | None = None
) -> playing.Prepared:
    """The run that an order means on this machine. Raises LongplayError if it cannot be played here."""
    if problem := refusal(order, menu.offer):
        raise UsageError(f"Its own file does not allow that. {problem}")
    source, chosen = menu.games[order.game].source, menu.settings_for(order)
    if begun and begun.host and begun.host == chosen.host and await remote_host.is_online(log, begun.host):
        recipe = LaunchConfig(source)  # That host is not idle: it keeps the game for this very run.
        chosen = await define.fitted(chosen, begun.run.game)
        start, _ = define.plan(chosen, begun.run.game, recipe.find_if_here(), begun.run.prompt, begun.host)
        return playing.Prepared(recipe, start)
    prepared = await playing.prepare(log, source, chosen)
    own = prepared.start.rules.budget.max_turns
    if order.max_turns and (own is None or order.max_turns < own):
        prepared = await playing.prepare(log, source, menu.settings_for(order, max_turns=order.max_turns))
    if problem := await store_problem(log, home.server.free_disk if home.server else None):
        raise LongplayError(problem)
    return prepared


async def fate_of(log: Log, run: str) -> EntryOutcome:
    return await LoggedRun(log, run).fold(EntryOutcome())


async def obstacle(log: Log, run: str) -> str | None:
    """Why no worker could resume the run."""
    card = await resume.scorecard_now(log, run)
    return resumption(card).obstacle if card else None


async def check_resumable(log: Log, run: str, fate: EntryOutcome, prepared: playing.Prepared) -> None:
    """A resumed run plays by its log, so that must say just what this machine would have written."""
    ours = _essentials(prepared.start)
    for start in (fate.run, await roles.definition(log, run)):
        if differing := [name for name, value in _essentials(start).items() if value != ours[name]]:
            raise UsageError(f"Run {run} was started with another {differing[0]} than its own file gives.")
    if await is_running(log, run):
        raise UsageError(f"Run {run} is still running.")


def _essentials(start: events.RunStarted) -> dict[str, object]:
    """Prices are left out: two machines may have different editions of the price list."""
    return {
        "model": replace(model_limits.as_given(start.model), prices=None),
        "fallback": start.fallback and replace(model_limits.as_given(start.fallback), prices=None),
        "game": start.game.name,
        "build": start.game.build,
        "scenario": start.scenario.name,
        "seed": start.seed,
    }


async def play(
    home: Home,
    log: Log,
    entry: Entry,
    prepared: playing.Prepared,
    stop_reason: Callable[[], Awaitable[str]],
) -> None:
    """Starts or resumes the entry's run, and stops it in order once `stop_reason` returns."""
    assert entry.run
    run, interrupted = entry.run, asyncio.Event()

    async def go() -> None:
        if entry.spent is None:
            await playing.start_run(home, log, prepared, run, interrupted, reuse_id=False)
            return
        fate, rules = await fate_of(log, run), prepared.start.rules
        cap, logged = rules.run.max_cost, fate.spending.cap
        lower = cap if cap and (logged is None or cap < logged) else None
        is_longer = (rules.retry.request_timeout or 0) > (fate.run.rules.retry.request_timeout or 0)
        await resume.resume_run(
            home,
            log,
            run,
            interrupted,
            max_cost=lower,
            mend=ResumeOverrides(rules.retry.request_timeout if is_longer else None),
            host=prepared.start.host or "local",
            recipe=prepared.recipe,
            reason="Its next worker's own cap is lower." if lower else "",
        )

    async def stop() -> None:
        """Under the role `worker`, which tells it from a person's Stop."""
        reason = await stop_reason()
        while True:
            fate = await fate_of(log, run)
            if fate.start and not (fate.stop or fate.finished):  # Sooner, a resume would withdraw it.
                with contextlib.suppress(RoleTakenError):
                    await (await log.claim(run, "worker")).append(events.StopRequested(reason))
            elif fate.finished and counts(fate.finished.ending):
                interrupted.set()  # Only its debriefing is left.
            await asyncio.sleep(2)

    await first(go(), stop())
