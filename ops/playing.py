"""Starting, resuming and stopping a run."""

import asyncio
import contextlib
import logging
import math
import os
import secrets
import shutil
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from msgspec.structs import replace

from longplay.broker.log import Log, RoleTakenError, Writer, subjects
from longplay.consumers.catalog import is_running
from longplay.ops import hosting, launch, planning, prompts, roles, signals
from longplay.ops.debriefing import debriefing
from longplay.ops.home import Home
from longplay.ops.launch import Recipe
from longplay.ops.roles import Role
from longplay.ops.settings import Settings
from longplay.ops.supervisor import supervise
from longplay.ops.ticker import show_progress
from longplay.producers.agent.agent import run_agent
from longplay.producers.agent.mind import Views
from longplay.producers.agent.person import Person
from longplay.producers.agent.words import DEFAULT_PROMPT
from longplay.producers.host.hands import describe
from longplay.producers.story import UNHURRIED, Story
from longplay.producers.tasks import first
from longplay.producers.watchdogs.watchdog import store_problem
from longplay.projections.progress import Life, Progress
from longplay.projections.scorecard import Scorecard, Tally
from longplay.replay import archive
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import LongplayError, UsageError
from longplay.schemas.text import one_line


@dataclass(frozen=True)
class Prepared:
    """A run that has passed every check, of which nothing is stored yet."""

    recipe: Recipe
    start: events.RunStarted
    blobs: Sequence[bytes] = ()
    inherited: Sequence[events.Body] = ()  # What a fork takes from its parent.


async def prepare(
    log: Log,
    reference: str,
    settings: Settings,
    series: events.Membership | None = None,
    playbook: str = "",
    parent: events.RunStarted | None = None,
) -> Prepared:
    recipe = Recipe(reference, settings.game, settings.display)
    game = recipe.find_if_here()
    name = game.name if game else reference
    host = settings.host or (name if await hosting.is_online(log, name) else "local")
    if host == "local":
        spec = describe(game := recipe.find())
    elif (spec := await hosting.offer_of(log, host)).name != name:
        raise UsageError(f"The host {host} offers {spec.name}, not {name}. Choose another --host.")
    elif settings.game or settings.display:
        raise UsageError(f"[game] and --display are for the game's machine. Give them to the host {host}.")
    usual = parent.prompt if parent else DEFAULT_PROMPT
    prompt = (await prompts.read(log)).find(settings.prompt) if settings.prompt else usual
    remote = None if host == "local" else host
    start, blobs = planning.plan(settings, spec, game, prompt, remote, playbook, parent)
    if (
        start.model.provider == "person"
        and spec.clock
        and not (remote or settings.display or os.name == "nt")
    ):
        raise UsageError("A person must see the game. Add --display with your own, such as --display :0.")
    return Prepared(recipe, replace(start, series=series), blobs)


async def start_run(
    home: Home, log: Log, prepared: Prepared, run: str | None, interrupted: asyncio.Event, quiet: bool = True
) -> Scorecard:
    """Plays a run to its end. `log` must outlast outages. Once `interrupted` is set, the run is stopped."""
    await _require_room(home, log)
    name = prepared.start.game.name
    slug = "".join(c if c.isascii() and c.isalnum() else "-" for c in name[:32]).strip("-") or "run"
    run = f"{slug}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}" if run is None else run
    writer = await _claim_new(home, log, check_run_id(run))
    async with log.presence.announce(run, "supervisor"):
        shutil.rmtree(home.run_folder(run), ignore_errors=True)  # Of a run on another broker.
        prepared.recipe.save(home.run_folder(run))
        for blob in prepared.blobs:
            await log.blobs.put(run, blob)
        return await _see_through(
            home, writer, prepared.start, [prepared.start, *prepared.inherited], interrupted, quiet
        )


async def _claim_new(home: Home, log: Log, run: str) -> Writer:
    notes = await log.read(subjects(archive.SCOPE, kind=events.RunArchived.kind))
    gone = {note.data.run for note in notes if isinstance(note.data, events.RunArchived)}
    with contextlib.suppress(RoleTakenError):
        if (
            run not in gone
            and run not in archive.archived(home.archive)
            and not await log.last(subjects(run))
        ):
            return await log.claim(run, "supervisor", first=True)
    raise UsageError(f"A run called {run} exists. Choose another --run-id.")


async def resume_run(
    home: Home,
    log: Log,
    run: str,
    interrupted: asyncio.Event,
    quiet: bool = True,
    *,
    max_cost: float | None = None,
    host: str | None = None,
    recipe: Recipe | None = None,
    display: str | None = None,
    reason: str = "",
) -> Scorecard:
    """`recipe` and `display` replace those that this home saved. A run from elsewhere needs `recipe`."""
    start = await roles.definition(log, check_run_id(run))
    progress = (await Story(log, run, Views).so_far()).progress
    await _check_resumable(log, run, progress, max_cost)
    folder = home.run_folder(run)
    if recipe is None and not launch.is_saved(folder):
        # Its settings would run a program, or send a key to an address, that somebody else chose.
        models = ", ".join(
            f"{m.name} at {m.base_url or 'its usual address'}" for m in (start.model, start.fallback) if m
        )
        raise UsageError(
            f"Run {run} was not started from this home. To play it here with {models}, "
            f"add --game {start.game.name} (or the game's file)."
        )
    chosen = recipe or launch.recall(folder, start)
    chosen = replace(chosen, display=display or chosen.display)
    host = None if host == "local" else host or progress.host
    if host is None and not await log.presence.alive(run, "host"):
        if (build := chosen.find().describe().build) != start.game.build:
            raise UsageError(f"Run {run} needs {start.game.build}, and this machine has {build}.")
    elif host and not (host == progress.host and await hosting.is_online(log, host)):
        await hosting.offer_of(log, host)
    for model in filter(None, (start.model, start.fallback)):
        planning.provider_for(model, start.game, chosen.find_if_here()).check()
        planning.require_price(model, max_cost)
    await _require_room(home, log)
    async with log.presence.announce(run, "supervisor"):
        writer = await log.claim(run, "supervisor")
        _refuse_if_complete(run, await Story(log, run, Tally).so_far())  # Another may have been quicker.
        chosen.save(folder)
        resumed = events.RunResumed(
            max_cost, host, await log.presence.alive(run, "host"), reason, version("longplay")
        )
        return await _see_through(home, writer, replace(start, host=host), [resumed], interrupted, quiet)


def _refuse_if_complete(run: str, life: Life) -> None:
    if life.finished and counts(life.finished.ending):
        raise UsageError(
            f"Run {run} is complete ({life.finished.ending}). Start a new one with `longplay run`."
        )


async def _check_resumable(log: Log, run: str, progress: Progress, max_cost: float | None) -> None:
    _refuse_if_complete(run, progress)
    progress.run.refuse_if_imported(run, "resumed")
    if await is_running(log, run):
        raise UsageError(f"Run {run} is still running. Stop it first with `longplay stop {run}`.")
    if max_cost is not None and not 0 < max_cost < math.inf:
        raise UsageError("--max-cost must be a sum above 0.")
    if (cap := max_cost or progress.max_cost) and progress.spent >= cap:
        raise UsageError(
            f"Run {run} has spent ${progress.spent:.4f} of its ${cap:g}. Resume with a higher --max-cost."
        )


async def _require_room(home: Home, log: Log) -> None:
    if problem := await store_problem(log, home.server.free_disk if home.server else None):
        raise LongplayError(problem)


async def _see_through(
    home: Home,
    writer: Writer,
    start: events.RunStarted,
    opening: Sequence[events.Body],
    interrupted: asyncio.Event,
    quiet: bool,
) -> Scorecard:
    log, run, person = writer.log, writer.run, start.model.provider == "person"
    wanted: dict[Role, bool] = {"host": not start.host, "agent": not person, "watchdog": True, "tables": True}
    for body in opening:
        await writer.append(body)
    if not quiet:
        print(f"Run {run}" + (f", on the host {start.host}" if start.host else ""), file=sys.stderr)

    async def serve_person() -> None:
        """In this process, which has the terminal."""
        if person:
            await run_agent(log, run, lambda model: Person(model.name, start.game, interrupted.set))
        await asyncio.Future()

    async with Story(log, run, Tally, UNHURRIED).following() as story:
        ticker = asyncio.create_task(asyncio.sleep(0) if quiet or person else show_progress(log, story))
        try:
            names = [role for role in wanted if wanted[role]]
            await first(supervise(home, writer, story, names, interrupted), serve_person())
            # A closed terminal must not cost the result.
            with contextlib.suppress(TimeoutError, OSError):
                await asyncio.wait_for(ticker, 5)
        finally:
            ticker.cancel()
        if (start.rules.playbook_chars or start.rules.interview) and not start.series:  # It asks itself.
            await first(_debrief(log, run), _until(interrupted))
        await story.catch_up()
    card = story.view.result(interrupted=True)
    assert card
    return card


async def _debrief(log: Log, run: str) -> None:
    try:
        await debriefing(log, run)
    except LongplayError as error:  # The run's result stands.
        logging.getLogger("longplay").warning("%s", error)


async def _until(event: asyncio.Event) -> None:
    await event.wait()


@contextlib.contextmanager
def interruptions() -> Iterator[asyncio.Event]:
    """The first signal asks for an orderly end. Another Ctrl-C gives up on that."""
    task, interrupted = asyncio.current_task(), asyncio.Event()
    assert task

    def interrupt(number: int) -> None:
        if interrupted.is_set() and number == signal.SIGINT:
            task.cancel()
        interrupted.set()

    with signals.handling(interrupt, signal.SIGINT, signal.SIGTERM, *signals.hang_up()):
        yield interrupted


async def stop_run(log: Log, run: str, reason: str) -> events.RunFinished:
    """Asks the run to end, and waits. If nobody is left to end it, it is ended here."""
    await roles.definition(log, check_run_id(run))
    async with Story(log, run, Tally).following() as story:
        life = story.view
        while not life.finished:
            with contextlib.suppress(RoleTakenError):  # Another `stop` is at it too.
                if not life.stop:
                    await story.record(await log.claim(run, "operator"), events.StopRequested(reason))
                elif not await is_running(log, run):
                    writer = await log.claim(run, "operator")
                    await story.record(writer, events.StopRequested(reason))  # Brings the view up to date.
                    if not life.finished:
                        await story.record(writer, life.stop)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(story.until(lambda: life.finished), 0.5)
        return life.finished


async def note_intervention(log: Log, run: str, reason: str) -> None:
    await roles.definition(log, check_run_id(run))
    if not reason.strip():
        raise UsageError("The reason is empty. Say what was done, and why.")
    await (await log.claim(run, "operator")).append(events.PersonIntervened(one_line(reason, 1000)))
