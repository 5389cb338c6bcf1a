"""One game of a series, with a checked run for each of its players, prompts and scenarios."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from longplay.broker.log import Log
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.config.settings import ModelChoice, Settings
from longplay.ops.outside import checks
from longplay.ops.run import model_limits
from longplay.ops.run.start import PreparedRun, prepare
from longplay.ops.series.file import SeriesFile, SeriesGame
from longplay.ops.series.players import as_baseline
from longplay.ops.series.series_log import SeriesLog
from longplay.producers.game import Game
from longplay.producers.models import baseline
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted
from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.model import IDLE

_LONGEST_EMULATED_IDLING = 3 * 3600  # Game seconds.


class SeriesCell(NamedTuple):
    """One player with one prompt in one scenario: its settings, and the run that was checked for them."""

    settings: Settings
    start: RunStarted


Cells = dict[tuple[str, str, str], SeriesCell]  # By label, prompt and scenario.


@dataclass(frozen=True)
class PlannedGame:
    """A game of a series that has passed every check."""

    given: SeriesGame
    spec: GameSpec
    scenarios: tuple[str, ...]
    cells: Cells

    def with_anchors(self, scenario: Scenario) -> Scenario:
        """A run's scenario, with the floor and the reference that the series' file gives."""
        given = self.given
        return replace(
            scenario, floor=given.floor or scenario.floor, reference=given.reference or scenario.reference
        )


async def plan_game(log: Log, file: SeriesFile, given: SeriesGame) -> PlannedGame:
    spec, players = await _game_and_players(log, file, given)
    names = tuple(scenario.name for scenario in spec.scenarios)
    scenarios = given.scenarios or (names if file.keys.campaign else names[:1])
    if (given.floor or given.reference) and len(scenarios) > 1:
        raise UsageError(
            f"{given.source}: A `floor` or `reference` is for one scenario. "
            "Give each scenario its own [[games]] table."
        )
    return PlannedGame(given, spec, scenarios, await _cells(log, file, given, spec, players, scenarios))


def _idles_by_default(start: RunStarted) -> bool:
    """Whether idling is worth a run. In an emulator it plays, and logs, every frame of the budget."""
    is_long = start.game.is_emulated and (start.rules.budget.game_seconds or 0) > _LONGEST_EMULATED_IDLING
    return not (start.game.in_order or is_long)


async def _game_and_players(
    log: Log, file: SeriesFile, given: SeriesGame
) -> tuple[GameSpec, dict[str, Settings]]:
    """The game, as a first check finds it, and the players, with the idle baseline if that is wanted.

    Where there are several games, a baseline plays those that have it.
    """
    keys = file.keys
    players = _without_absent_baselines(given) if len(file.games) > 1 else dict(given.players)
    label, usual = next(iter(players.items()))
    prompt, scenario = next(iter(keys.prompts), None), next(iter(given.scenarios), None)
    first = await _check(log, file, given, label, usual, prompt, scenario)
    players[label] = model_limits.with_windows_of(first.start, usual)
    spec, game = first.start.game, first.launch.find_if_here()
    if game:
        for seed in given.seeds:
            with _blaming(f"{given.source}, seed {seed}"):
                game.check_seed(seed)
    wants_idle = _idles_by_default(first.start) if keys.idle is None else keys.idle
    if wants_idle and IDLE not in (chosen.model.name for chosen in players.values()):
        try:
            baseline.player_for(ModelChoice(IDLE), spec, game)
            players[IDLE] = as_baseline(usual, IDLE)
        except UsageError:
            if keys.idle:  # Unless it was asked for, a game that cannot idle goes without.
                raise
    return spec, players


def _without_absent_baselines(given: SeriesGame) -> dict[str, Settings]:
    """The players that can play a game. If none can, or it is not on this machine, they all stay."""
    usual = next(iter(given.players.values()))
    launch = LaunchConfig(given.game, usual.game)
    has_baselines = any(chosen.model.provider == "baseline" for chosen in given.players.values())
    with _blaming(given.source):
        if not has_baselines or usual.host not in (None, "local") or launch.find_if_here() is None:
            return dict(given.players)
        game = launch.find()
        spec = game.describe()
    able = {label: chosen for label, chosen in given.players.items() if _can_play(chosen.model, spec, game)}
    return able or dict(given.players)


def _can_play(model: ModelChoice, spec: GameSpec, game: Game) -> bool:
    return model.provider != "baseline" or baseline.exists(model, spec, game)


async def _cells(
    log: Log,
    file: SeriesFile,
    given: SeriesGame,
    spec: GameSpec,
    players: dict[str, Settings],
    scenarios: tuple[str, ...],
) -> Cells:
    cells: Cells = {}
    begun = (await SeriesLog(log, file.name).read()).series
    for label, scenario in itertools.product(players, scenarios):
        chosen, prompts = players[label], file.keys.prompts or (None,)
        if begun.started and "wording" not in begun.definition.benchmark:
            chosen = replace(chosen, rules=_unset_budgets(spec, scenario) | chosen.rules)
        if chosen.model.provider == "baseline":  # It reads no prompt.
            prompts = prompts[:1]
        for prompt in prompts:
            start = (await _check(log, file, given, label, chosen, prompt, scenario)).start
            chosen = model_limits.with_windows_of(start, chosen)
            players[label] = model_limits.with_windows_of(start, players[label])
            version = start.prompt.reference
            if (label, version, scenario) in cells:
                raise UsageError(f"{file.source}: `prompts` lists {version} twice. Remove one.")
            fixed = replace(chosen, prompt=version, scenario=scenario, host=start.host or "local")
            cells[label, version, scenario] = SeriesCell(fixed, start)
    return cells


def _unset_budgets(spec: GameSpec, scenario: str) -> dict[str, None]:
    """The budgets that a scenario lacks. A series that is stored with no wording began without them."""
    tasks = (task for task in spec.scenarios if task.name == scenario)
    return {name: None for task in tasks for name in ("game_seconds", "max_turns") if not getattr(task, name)}


@contextlib.contextmanager
def _blaming(place: str) -> Iterator[None]:
    """Puts a place in the file before the message of a UsageError."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


async def _check(
    log: Log,
    file: SeriesFile,
    given: SeriesGame,
    label: str,
    chosen: Settings,
    prompt: str | None,
    scenario: str | None,
) -> PreparedRun:
    """Prepares a cell's run with one seed and no cap. The other seeds and the prices are checked apart."""
    rules = {name: value for name, value in chosen.rules.items() if name != "max_cost"}
    cell = replace(chosen, prompt=prompt, scenario=scenario, seed=next(iter(given.seeds), None), rules=rules)
    with _blaming(f"{given.source}, {label}"):
        checks.check_program(cell.model, file.folder)
        return await prepare(log, given.game, cell)
