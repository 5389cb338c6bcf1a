"""Going on with a run that was stopped, failed or was killed."""

import asyncio
import contextlib
from importlib.metadata import version

from msgspec.structs import replace

from longplay.broker.log import Log
from longplay.broker.source import LoggedRun
from longplay.consumers.catalog import is_running
from longplay.consumers.run_location import locate, why_absent
from longplay.ops.cli.output import warn_of_no_cap
from longplay.ops.config import launch
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.process import remote_host, roles
from longplay.ops.run import define, fork, overrides
from longplay.ops.run.overrides import ResumeOverrides
from longplay.ops.run.start import require_room, see_through
from longplay.ops.series.manual_runs import within_series
from longplay.producers.agent.model_caller import Limits
from longplay.producers.agent.state import Views
from longplay.producers.host.tool_runner import describe
from longplay.producers.role_follower import RoleFollower
from longplay.projections.agent_state import AgentState
from longplay.projections.formatting import resumption
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.replay import archive
from longplay.schemas import events
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec


async def resume_run(
    home: Home,
    log: Log,
    run: str,
    interrupted: asyncio.Event,
    quiet: bool = True,
    *,
    max_cost: float | None = None,
    mend: ResumeOverrides = ResumeOverrides(),  # noqa: B008 - It is frozen.
    host: str | None = None,
    recipe: LaunchConfig | None = None,
    display: str | None = None,
    reason: str = "",
    by_series: bool = False,
) -> Scorecard:
    """`recipe` and `display` replace those that this home saved. A run from elsewhere needs `recipe`.

    `by_series` is for the run's own series, which has given it a share of the cap.
    """
    await _require_in_broker(home, log, check_run_id(run))
    start = await roles.definition(log, run)
    progress = (await RoleFollower(log, run, Views).catch_up()).progress
    Limits(max_cost).check()
    mend.check()
    await _check_resumable(log, run, progress, host)
    chosen = _recipe_for(home, run, start, recipe)
    chosen = replace(chosen, display=display or chosen.display)
    host = None if host == "local" else host or progress.host
    spec = await _game_at(log, run, progress, host, chosen)
    async with contextlib.AsyncExitStack() as stack:
        if not by_series:
            max_cost = await stack.enter_async_context(within_series(home, log, run, progress, max_cost))
        _check_cap(run, progress, max_cost)
        changes = await overrides.changes(progress.run, mend)
        amended = changes.amended(progress.run)
        for model in filter(None, (amended.model, amended.fallback)):
            define.provider_for(model, start.game, chosen.find_if_here()).check()
            define.require_price(model, max_cost)
        await require_room(home, log)
        await stack.enter_async_context(log.presence.announce(run, "supervisor"))
        await _require_in_broker(home, log, run)  # From here on, `archive` and `import` leave it alone.
        inherited = await fork.rest_of_opening(home, log, run, start)
        writer = await log.claim(run, "supervisor")
        await _refuse_if_impossible(log, run)  # Another may have been quicker.
        chosen.save(home.run_folder(run))
        if not (by_series or max_cost or progress.max_cost):
            warn_of_no_cap("This run", [start])
        alive = await log.presence.alive(run, "host")
        resumed = replace(changes, max_cost=max_cost, host=host, host_alive=alive, reason=reason)
        resumed = replace(resumed, longplay=version("longplay"), wording=define.wording(spec))
        opening = [*inherited, resumed]
        return await see_through(home, writer, replace(start, host=host), opening, interrupted, quiet)


async def _require_in_broker(home: Home, log: Log, run: str) -> None:
    while await log.presence.alive(run, archive.ARCHIVER):
        await asyncio.sleep(0.1)
    if (source := await locate(log, archive.archived(home.archive), run)) is None:
        raise UsageError(await why_absent(log, run))
    if not isinstance(source, LoggedRun):
        file = home.archive / f"{run}{archive.SUFFIX}"
        raise UsageError(f"Run {run} is archived. Bring it back first, with `longplay import {file}`.")


def _recipe_for(home: Home, run: str, start: events.RunStarted, recipe: LaunchConfig | None) -> LaunchConfig:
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
    return recipe or launch.recall(folder, start)


async def _game_at(
    log: Log, run: str, progress: AgentState, host: str | None, chosen: LaunchConfig
) -> GameSpec:
    """The game as its host will offer it. Raises if that host cannot play the run."""
    spec = progress.run.game
    if host:
        return await remote_host.offer_of(log, host, even_if_busy=host == progress.host)
    if await log.presence.alive(run, "host"):
        return spec
    if (here := describe(chosen.find())).build != spec.build:
        raise UsageError(f"Run {run} needs {spec.build}, and this machine has {here.build}.")
    return here


async def scorecard_now(log: Log, run: str) -> Scorecard | None:
    """Of a run that nothing plays. The log cannot say whether a host still keeps its game, so this asks."""
    tally = await RoleFollower(log, run, ScorecardFold).catch_up()
    if (card := tally.result(interrupted=True)) is None or not tally.needs_its_game:
        return card
    kept = tally.game_open and not tally.finished and await log.presence.alive(run, "host")
    return replace(card, restorable=kept)


async def _refuse_if_impossible(log: Log, run: str) -> None:
    card = await scorecard_now(log, run)
    assert card, "The run has started."
    if obstacle := resumption(card).obstacle:
        raise UsageError(f"{obstacle} Start a new one with `longplay {'series' if card.series else 'run'}`.")


async def _check_resumable(log: Log, run: str, progress: AgentState, host: str | None) -> None:
    if not progress.complete and await is_running(log, run):  # A complete one may still be debriefed.
        raise UsageError(f"Run {run} is still running. Stop it first with `longplay stop {run}`.")
    await _refuse_if_impossible(log, run)
    moved = host not in (None, progress.host or "local")
    if moved and (await RoleFollower(log, run, ScorecardFold).catch_up()).needs_its_game:
        raise UsageError(f"The game of run {run} cannot be restored on another host. Remove --host.")


def _check_cap(run: str, progress: AgentState, max_cost: float | None) -> None:
    if (cap := max_cost or progress.max_cost) and progress.spent >= cap:
        raise UsageError(
            f"Run {run} has spent up to ${progress.spent:.4f} of its ${cap:g}. "
            "Resume with a higher --max-cost."
        )
