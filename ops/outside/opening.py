"""Which run a connecting agent plays: a new one, a fork, or an unfinished one that goes on."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longplay.broker.log import Log
from longplay.consumers import catalog
from longplay.consumers.run_location import has_start
from longplay.ops.config import settings
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig, saved_launch, started_here
from longplay.ops.run import define
from longplay.ops.run.fork import prepare_fork, warn_if_elsewhere
from longplay.ops.run.resume import resume_run
from longplay.ops.run.sources import Sources
from longplay.ops.run.start import PreparedRun, ShowProgress, prepare, start_run
from longplay.producers.role_follower import RoleFollower
from longplay.projections.formatting import number
from longplay.projections.scorecard import Scorecard, ScorecardFold
from longplay.schemas.envelope import check_run_id
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.model import CONNECTED

_CLOSING_SECONDS = 90  # For the last process of a run to end, which may have a game to save.
_FIXED_IN_A_FORK = ("scenario", "seed", "game", "guide_images", "odds")


@dataclass(frozen=True)
class Opening:
    """What a connecting agent asks for. `flags` are as for `settings.load`. Their model is the agent's."""

    game: str
    agent: str
    flags: dict[str, Any]
    config: Path | None = None
    run: str | None = None
    fork: str | None = None  # A run's id or an export, with the `turn` to branch from.
    turn: int | None = None


async def planned(
    home: Home, log: Log, wanted: Opening, interrupted: asyncio.Event
) -> Callable[[ShowProgress], Coroutine[Any, Any, Scorecard]]:
    """The function that supervises the run to its end. Raises UsageError, with nothing stored."""
    if (wanted.fork is None) != (wanted.turn is None):
        raise UsageError("A fork needs both --fork RUN and --turn N.")
    flags = flags_of(wanted)
    chosen = settings.load(wanted.config, flags)
    if wanted.run and await has_start(log, check_run_id(wanted.run)):
        return await _resuming(home, log, wanted, chosen, interrupted)
    if wanted.fork:
        prepared = await _fork(home, log, wanted, flags)
    else:
        prepared = await prepare(log, wanted.game, chosen)
    if prepared.start.rules.run.max_cost is None:
        define.warn_of_no_cap("This run", [prepared.start])
    return functools.partial(start_run, home, log, prepared, wanted.run, interrupted, connected=True)


def flags_of(wanted: Opening) -> dict[str, Any]:
    """The run's flags, in which the player is the agent."""
    return wanted.flags | {"model": CONNECTED, "agent": wanted.agent, "agent_model": _model_of(wanted)}


def _model_of(wanted: Opening) -> str | None:
    """The agent's model: the one that a flag or the settings file names."""
    named = wanted.flags.get("model") or wanted.flags.get("agent_model")
    if not named and wanted.config:
        named = settings.read_table(wanted.config).get("model")
    name = named.get("name") if isinstance(named, dict) else named
    return name if isinstance(name, str) and not name.startswith(CONNECTED) else None


async def _fork(home: Home, log: Log, wanted: Opening, flags: dict[str, Any]) -> PreparedRun:
    assert wanted.fork and wanted.turn is not None
    if wanted.config or any(name in flags for name in _FIXED_IN_A_FORK):
        raise UsageError(
            "A fork has its parent's game, scenario and seed. Remove the settings file and those flags."
        )
    async with Sources(home.url, home.folder) as known:
        parent = await known.find(wanted.fork)
        game = None if started_here(home.run_folder(parent.run)) else wanted.game
        prepared = await prepare_fork(home, log, parent, wanted.turn, flags, game=game)
    if prepared.start.game.name != _name_of(wanted.game):
        raise UsageError(f"Run {parent.run} is a run of {prepared.start.game.name}. Name that game.")
    warn_if_elsewhere(prepared)
    return prepared


async def _resuming(
    home: Home, log: Log, wanted: Opening, chosen: settings.Settings, interrupted: asyncio.Event
) -> Callable[[ShowProgress], Coroutine[Any, Any, Scorecard]]:
    run = str(wanted.run)
    fold = await _once_closed(log, run)
    saved = saved_launch(home.run_folder(run))
    if difference := _difference(fold.run, saved, wanted, chosen):
        raise UsageError(
            f"A run called {run} exists, with {difference}. "
            "To go on with it, give the settings that it began with. Or choose another --run-id."
        )
    if fold.finished and fold.complete:
        raise UsageError(
            f"Run {run} has ended: {fold.finished.ending}, with the score {number(fold.score)}. "
            "Choose another --run-id to play again."
        )
    max_cost = chosen.rules.get("max_cost")
    return functools.partial(
        resume_run,
        *(home, log, run, interrupted),
        max_cost=None if max_cost == fold.spending.cap else max_cost,
        host=chosen.host,
        launch=None if saved else LaunchConfig(wanted.game, chosen.game),
        display=chosen.display,
        connected=True,
    )


async def _once_closed(log: Log, run: str) -> ScorecardFold:
    """The run's state. A client may start its server again while the last one is still saving the game."""
    follower = RoleFollower(log, run, ScorecardFold)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_CLOSING_SECONDS):
            while await catalog.is_running(log, run):
                fold = await follower.catch_up()
                if not (fold.stop or fold.finished):
                    return fold
                await asyncio.sleep(0.1)
            if not (await follower.catch_up()).host:  # A host of its own goes with its supervisor.
                await log.presence.until_gone(run, "host")
    return await follower.catch_up()


def _difference(
    start: RunStarted, saved: LaunchConfig | None, wanted: Opening, chosen: settings.Settings
) -> str | None:
    """A setting of the run's that is not the one asked for now. One that is left out stays as it was."""
    if not start.model.connects:
        return f"the player {start.model.label}"
    parent = start.parent.run if start.parent else None
    pairs: dict[str, tuple[object, object]] = {
        "game": (start.game.name, _name_of(wanted.game)),
        "agent": (start.model.agent, chosen.model.agent),
        "model": (start.model.agent_model, chosen.model.agent_model),
    }
    for name in ("base_url", "api_key_env"):  # A run from elsewhere must not choose where a key is sent.
        if not saved or f"model.{name}" in chosen.stated:
            pairs[name] = getattr(start.model, name), getattr(chosen.model, name)
    if chosen.scenario:
        pairs["scenario"] = start.scenario.name, chosen.scenario
    if chosen.seed is not None:
        pairs["seed"] = start.seed, chosen.seed
    if chosen.prompt and chosen.prompt != start.prompt.name:
        pairs["prompt"] = start.prompt.reference, chosen.prompt
    if "model.vision" in chosen.stated:
        pairs["vision"] = start.model.vision, chosen.model.vision
    if chosen.game and saved:
        pairs["game_option"] = saved.options, chosen.game
    if wanted.fork and not parent:
        pairs["parent"] = parent, wanted.fork
    for name, value in chosen.rules.items():
        if name != "max_cost":
            pairs[name] = getattr(start.rules, name), tuple(value) if isinstance(value, list) else value
    return next((f"{name} {stored!r}" for name, (stored, given) in pairs.items() if stored != given), None)


def _name_of(game: str) -> str:
    """The name of a game that is given by its name or its file."""
    found = LaunchConfig(game).find_if_here()
    return found.name if found else game
