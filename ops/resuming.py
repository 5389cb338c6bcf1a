"""Going on with a run that was stopped, failed or was killed."""

import asyncio
import math
from importlib.metadata import version

from msgspec.structs import replace

from longplay.broker.log import Log
from longplay.consumers.catalog import is_running
from longplay.ops import hosting, launch, planning, roles
from longplay.ops.home import Home
from longplay.ops.launch import Recipe
from longplay.ops.playing import require_room, see_through
from longplay.producers.agent.mind import Views
from longplay.producers.host.hands import describe
from longplay.producers.story import Story
from longplay.projections.progress import Progress
from longplay.projections.scorecard import Scorecard, Tally
from longplay.projections.wording import resumption
from longplay.schemas import events
from longplay.schemas.endings import counts
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError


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
    await _check_resumable(log, run, progress, max_cost, host)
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
    spec = start.game
    if host is None and not await log.presence.alive(run, "host"):
        if (spec := describe(chosen.find())).build != start.game.build:
            raise UsageError(f"Run {run} needs {start.game.build}, and this machine has {spec.build}.")
    elif host:
        spec = await hosting.offer_of(log, host, even_if_busy=host == progress.host)
    for model in filter(None, (start.model, start.fallback)):
        planning.provider_for(model, start.game, chosen.find_if_here()).check()
        planning.require_price(model, max_cost)
    await require_room(home, log)
    async with log.presence.announce(run, "supervisor"):
        writer = await log.claim(run, "supervisor")
        await _refuse_if_impossible(log, run)  # Another may have been quicker.
        chosen.save(folder)
        resumed = events.RunResumed(
            max_cost,
            host,
            await log.presence.alive(run, "host"),
            reason,
            version("longplay"),
            planning.wording(spec),
        )
        return await see_through(home, writer, replace(start, host=host), [resumed], interrupted, quiet)


async def scorecard_now(log: Log, run: str) -> Scorecard | None:
    """Of a run that nothing plays. The log cannot say whether a host still keeps its game, so this asks."""
    tally = await Story(log, run, Tally).so_far()
    if (card := tally.result(interrupted=True)) is None or not tally.needs_its_game:
        return card
    kept = tally.game_open and not tally.finished and await log.presence.alive(run, "host")
    return replace(card, restorable=kept)


async def _refuse_if_impossible(log: Log, run: str) -> None:
    card = await scorecard_now(log, run)
    assert card, "The run has started."
    if obstacle := resumption(card).obstacle:
        raise UsageError(f"{obstacle} Start a new one with `longplay {'series' if card.series else 'run'}`.")


async def _check_resumable(
    log: Log, run: str, progress: Progress, max_cost: float | None, host: str | None
) -> None:
    complete = progress.finished and counts(progress.finished.ending)  # Its debriefing may be under way.
    if not complete and await is_running(log, run):
        raise UsageError(f"Run {run} is still running. Stop it first with `longplay stop {run}`.")
    await _refuse_if_impossible(log, run)
    moved = host not in (None, progress.host or "local")
    if moved and (await Story(log, run, Tally).so_far()).needs_its_game:
        raise UsageError(f"The game of run {run} cannot be restored on another host. Remove --host.")
    if max_cost is not None and not 0 < max_cost < math.inf:
        raise UsageError("--max-cost must be a sum above 0.")
    if (cap := max_cost or progress.max_cost) and progress.spent >= cap:
        raise UsageError(
            f"Run {run} has spent up to ${progress.spent:.4f} of its ${cap:g}. "
            "Resume with a higher --max-cost."
        )
