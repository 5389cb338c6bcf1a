"""A series' definition, made from its file. What can be refused is refused here, with nothing stored."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from longplay.broker.log import Log
from longplay.ops.outside import checks
from longplay.ops.run import define
from longplay.ops.series import terms
from longplay.ops.series.cells import Cells, PlannedGame, plan_game
from longplay.ops.series.file import MAX_LINES, Keys, SeriesFile
from longplay.producers import anchors
from longplay.projections import benchmark, schedule
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted, SeriesDefinition, SeriesLimits, SeriesLine
from longplay.schemas.game import GameSpec
from longplay.schemas.model import IDLE, RANDOM, SCRIPT, ModelSettings


@dataclass(frozen=True)
class PlannedSeries:
    """A series that has passed every check. A task is a scenario, as `SeriesLine.task` names it."""

    file: SeriesFile
    definition: SeriesDefinition
    games: dict[str, PlannedGame]  # By task.
    cells: Cells  # By label, prompt and task.

    def limits(self, old: SeriesLimits) -> SeriesLimits:
        """The limits from now on. One that is not given stays, so that no oversight lifts a cap."""
        keys = self.file.keys
        given = {"max_cost": keys.max_cost, "parallel": keys.parallel, "attempts": keys.attempts}
        given["run_max_cost"] = next(iter(self.file.games[0].players.values())).rules.get("max_cost")
        limits = replace(old, **{name: value for name, value in given.items() if value is not None})
        for chosen, start in self.cells.values():
            if limits.parallel > 1 and start.game.in_order:
                raise UsageError(f"{start.game.title} plays one run at a time. Set parallel = 1.")
            if limits.parallel > 1 and (start.host or chosen.display):
                place = f"The host {start.host}" if start.host else f"The display {chosen.display}"
                raise UsageError(f"{place} takes one game at a time. Set parallel = 1.")
            if limits.max_cost or limits.run_max_cost:
                for model in start.models:
                    _require_price(model)
        return limits

    def as_member(self, task: str, start: RunStarted) -> RunStarted:
        """A run's start, with what a report of the series needs to know of the whole."""
        tasks = sorted({(start.game.name, start.scenario.name) for _, start in self.cells.values()})
        listed = tuple(tasks) if len(tasks) > 1 and not self.file.keys.campaign else ()
        return replace(start, scenario=self.games[task].with_anchors(start.scenario), series_tasks=listed)

    def upgrade_since(self, old: SeriesDefinition) -> str | None:
        """What to tell the user, if Longplay's words are not those that the series began with."""
        parts = benchmark.differing(old.benchmark, self.definition.benchmark)
        if "wording" not in parts:
            return None
        return (
            f"Longplay has changed since the series began, and the benchmark with it: {', '.join(parts)} "
            f"(now {benchmark.fingerprint(self.definition.benchmark)[:6]}). "
            "Reports keep the later runs apart from the earlier ones."
        )

    def require_same(self, old: SeriesDefinition) -> None:
        """Raises for any change but an upgrade that leaves the meaning of a score as it was."""
        if changed := terms.changes(old, self.definition, next(iter(self.games.values())).spec):
            raise UsageError(
                f"The series {self.file.name} began with other settings: {'; '.join(changed)}. "
                "Put them back, or start a new series with --name."
            )


def _require_price(model: ModelSettings) -> None:
    if define.can_be_capped(model):
        return
    if model.is_agent and not model.metered:
        raise UsageError(checks.no_meter(model))
    raise UsageError(
        f"A cap needs a price, and none is known for {(model.metered or model).name}. "
        'Give it price = "IN,OUT", or add --price, in USD for a million tokens.'
    )


async def plan_series(log: Log, file: SeriesFile) -> PlannedSeries:
    """Checks every kind of run that a file asks for, and puts them all in the order of play."""
    keys, planned = file.keys, [await plan_game(log, file, given) for given in file.games]
    games: dict[str, PlannedGame] = {}
    cells: Cells = {}
    lines: list[SeriesLine] = []
    for game in planned:
        _check_campaign(file, [cell.start for cell in game.cells.values()])
        own = list(itertools.islice(_lines(keys, game, len(planned) > 1), MAX_LINES + 1 - len(lines)))
        if len(lines := lines + own) > MAX_LINES:
            raise UsageError(
                f"{file.source} asks for more than {MAX_LINES} runs. Split it into several series."
            )
        if game.spec.in_order and len(game.scenarios) > 1:
            _check_order(file, game.spec, own)
        for task in map(own[0].task, game.scenarios):
            if games.setdefault(task, game) is not game:
                raise UsageError(f"{file.source}: `games` lists {task} twice. Remove one, or use `repeats`.")
        cells |= {
            (label, prompt, own[0].task(name)): cell for (label, prompt, name), cell in game.cells.items()
        }
    _check_players(file, planned)
    _check_anchors(file, planned)
    definition = SeriesDefinition(
        game=", ".join(dict.fromkeys(game.spec.name for game in planned)),
        order=schedule.interleave(lines, keys.order_seed),
        settings=terms.of_series(keys, planned),
        benchmark=terms.benchmark_of(planned),
        campaign=keys.campaign,
    )
    return PlannedSeries(file, definition, games, cells)


def _check_players(file: SeriesFile, games: Sequence[PlannedGame]) -> None:
    """Refuses a baseline that no game has, and warns of one that some lack."""
    for label in file.games[0].players:
        lacking = [game for game in games if all(label != player for player, _, _ in game.cells)]
        names = ", ".join(dict.fromkeys(game.spec.name for game in lacking))
        if len(lacking) == len(games):
            raise UsageError(f"{file.source}: None of {names} has {label}. Correct it, or remove it.")
        if lacking:
            logging.getLogger("longplay").warning("%s cannot play %s, so it gets no aggregate.", label, names)


def _check_anchors(file: SeriesFile, games: Sequence[PlannedGame]) -> None:
    """Warns, before anything is spent, of each floor or reference that the aggregate will lack."""
    is_aggregated = sum(len(game.scenarios) for game in games) > 1 and not file.keys.campaign
    for game in games:
        baselines = {cell.settings.model.name for cell in game.cells.values()}
        scenarios = {
            name: game.with_anchors(cell.start.scenario) for (_, _, name), cell in game.cells.items()
        }
        for name, scenario in scenarios.items():
            anchors.check(*scenario.anchors, game.given.source)
            known = {"floor": scenario.floor or baselines & {IDLE, RANDOM}}
            known["reference"] = scenario.reference or baselines & {SCRIPT}
            if is_aggregated and (lacking := [what for what, is_known in known.items() if not is_known]):
                logging.getLogger("longplay").warning(
                    "%s/%s has no %s for this budget, so the report will have no aggregate. "
                    "See `longplay manual suites`.",
                    *(game.spec.name, name, " or ".join(lacking)),
                )


def _check_campaign(file: SeriesFile, starts: list[RunStarted]) -> None:
    if not (campaign := file.keys.campaign):
        return
    spec = starts[0].game
    for scenario in (start.scenario for start in starts):
        if not scenario.win:
            raise UsageError(
                f"{file.source}: The scenario {scenario.name} cannot be won, so it is no level. Remove it."
            )
    if (
        (campaign.rollback_turns or campaign.rollback_seconds)
        and spec.restores == "never"
        and not spec.repeats
    ):
        raise UsageError(f"{file.source}: {spec.title} has no saves. Remove the rollback from [campaign].")
    if campaign.rollback_seconds and not spec.clock:
        raise UsageError(f"{file.source}: {spec.title} has no clock. Use `rollback_turns`.")


def _check_order(file: SeriesFile, spec: GameSpec, lines: list[SeriesLine]) -> None:
    why = f"{file.source}: {spec.title} opens a level only when the one before is won."
    if len(lines) > 1:
        raise UsageError(f"{why} Give one scenario, or a [campaign] with one model, prompt and repeat.")
    names, wanted = [scenario.name for scenario in spec.scenarios], list(lines[0].scenarios)
    first = names.index(wanted[0])
    if names[first : first + len(wanted)] != wanted:
        raise UsageError(f"{why} List the scenarios in order, with none left out.")


def _lines(keys: Keys, game: PlannedGame, is_one_of_several: bool) -> Iterator[SeriesLine]:
    """The lines of a series, each of which is played as one run or as several in a row."""
    given, scenarios = game.given, game.scenarios
    for (label, prompt, scenario), (chosen, start) in game.cells.items():
        idle, free = chosen.model.name == IDLE, chosen.model.provider == "baseline"
        campaign = bool(keys.campaign) and not idle
        if campaign and scenario != scenarios[0]:
            continue
        seeds = given.seeds or [start.seed if start.game.seeded and not campaign else None]
        repeats = 1 if idle and start.game.seeded else given.repeats  # Idling plays a seed in one way only.
        for seed, repeat in itertools.product(seeds, range(repeats)):
            yield SeriesLine(
                model=label,
                prompt=prompt,
                scenarios=scenarios if campaign else (scenario,),
                seed=seed,
                repeat=repeat + 1,
                episodes=1 if free else keys.episodes,
                campaign=campaign,
                free=free,
                game=start.game.name if is_one_of_several else "",
            )
