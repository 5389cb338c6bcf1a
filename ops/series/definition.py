"""A series' definition, made from its file. What can be refused is refused here, with nothing stored."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from longplay.broker.log import Log
from longplay.ops.config.settings import ModelChoice, Settings
from longplay.ops.outside import checks
from longplay.ops.run import define, model_limits
from longplay.ops.run.start import PreparedRun, prepare
from longplay.ops.series.file import MAX_LINES, SeriesFile, as_baseline
from longplay.ops.series.series_log import SeriesLog
from longplay.producers.models import baseline
from longplay.projections import benchmark, schedule
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted, SeriesDefinition, SeriesLimits, SeriesLine
from longplay.schemas.game import GameSpec
from longplay.schemas.model import IDLE, ModelSettings, without_folders
from longplay.schemas.text import one_line

_LONGEST_EMULATED_IDLING = 3 * 3600  # Game seconds.


class SeriesCell(NamedTuple):
    """One player with one prompt in one scenario: its settings, and the run that was checked for them."""

    settings: Settings
    start: RunStarted


Cells = dict[tuple[str, str, str], SeriesCell]  # By label, prompt and scenario.


@dataclass(frozen=True)
class PlannedSeries:
    """A series that has passed every check."""

    file: SeriesFile
    definition: SeriesDefinition
    cells: Cells

    def limits(self, old: SeriesLimits) -> SeriesLimits:
        """The limits from now on. One that is not given stays, so that no oversight lifts a cap."""
        keys, (chosen, start) = self.file.keys, next(iter(self.cells.values()))
        given = {"max_cost": keys.max_cost, "parallel": keys.parallel, "attempts": keys.attempts}
        given["run_max_cost"] = next(iter(self.file.players.values())).rules.get("max_cost")
        limits = replace(old, **{name: value for name, value in given.items() if value is not None})
        if limits.parallel > 1 and start.game.in_order:
            raise UsageError(f"{start.game.title} plays one run at a time. Set parallel = 1.")
        if limits.parallel > 1 and (start.host or chosen.display):
            place = f"The host {start.host}" if start.host else f"The display {chosen.display}"
            raise UsageError(f"{place} takes one game at a time. Set parallel = 1.")
        models = [model for cell in self.cells.values() for model in cell.start.models]
        if limits.max_cost or limits.run_max_cost:
            for model in models:
                _require_price(model)
        return limits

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
        new, game = self.definition, next(iter(self.cells.values())).start.game
        is_renamed = game.build != old.settings.get("build") == game.former_build  # By an upgrade.
        if is_renamed:
            old = replace(old, settings=old.settings | {"build": game.build})
        changed = [
            f"{key} was {_shown(old.settings.get(key))} and is {_shown(new.settings.get(key))}"
            for key in new.settings | old.settings
            if old.settings.get(key) != new.settings.get(key)
        ]
        allowed: tuple[str, ...] = benchmark.HARNESS_PARTS if self.upgrade_since(old) else ()
        if allowed and "files" not in old.benchmark:  # The release that began it did not record them.
            allowed = (*allowed, "files")
        if is_renamed:
            allowed = (*allowed, "game")
        parts = [part for part in benchmark.differing(old.benchmark, new.benchmark) if part not in allowed]
        if parts and not changed:
            changed = [f"the benchmark differs in its {', '.join(parts)}"]
        if changed:
            raise UsageError(
                f"The series {self.file.name} began with other settings: {'; '.join(changed)}. "
                "Put them back, or start a new series under another `name`."
            )


def _require_price(model: ModelSettings) -> None:
    if define.can_be_capped(model):
        return
    if model.is_agent and not model.metered:
        raise UsageError(checks.no_meter(model))
    raise UsageError(
        f"A cap needs a price, and none is known for {(model.metered or model).name}. "
        'Give it price = "IN,OUT", in USD for a million tokens.'
    )


def _shown(value: Any) -> str:
    return "not set" if value is None else one_line(msgspec.json.encode(value).decode(), 120)


async def plan_series(log: Log, file: SeriesFile) -> PlannedSeries:
    """Checks every kind of run that a file asks for, and puts them all in the order of play."""
    keys = file.keys
    spec, players = await _game_and_players(log, file)
    names = tuple(scenario.name for scenario in spec.scenarios)
    scenarios = keys.scenarios or (names if keys.campaign else names[:1])
    cells = await _cells(log, file, spec, players, scenarios)
    _check_campaign(file, [cell.start for cell in cells.values()])
    lines = list(itertools.islice(_lines(file, cells, scenarios), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise UsageError(f"{file.source} asks for more than {MAX_LINES} runs. Split it into several series.")
    if spec.in_order and len(scenarios) > 1:
        _check_order(file, spec, lines)
    hashes = [benchmark.parts(cells[key].start) for key in sorted(cells)]
    parts = {part: _digest([one[part] for one in hashes]) for part in hashes[0]}
    order, terms = schedule.interleave(lines, keys.order_seed), _terms(file, cells, scenarios)
    return PlannedSeries(file, SeriesDefinition(spec.name, order, terms, parts, keys.campaign), cells)


def _idles_by_default(start: RunStarted) -> bool:
    """Whether idling is worth a run. In an emulator it plays, and logs, every frame of the budget."""
    is_long = start.game.is_emulated and (start.rules.budget.game_seconds or 0) > _LONGEST_EMULATED_IDLING
    return not (start.game.in_order or is_long)


async def _game_and_players(log: Log, file: SeriesFile) -> tuple[GameSpec, dict[str, Settings]]:
    """The game, as a first check finds it, and the players, with the idle baseline if that is wanted."""
    keys, players = file.keys, dict(file.players)
    label, usual = next(iter(players.items()))
    prompt, scenario = next(iter(keys.prompts), None), next(iter(keys.scenarios), None)
    first = await _check(log, file, label, usual, prompt, scenario)
    players[label] = model_limits.with_windows_of(first.start, usual)
    spec, game = first.start.game, first.launch.find_if_here()
    if game:
        for seed in file.seeds:
            with _blaming(f"{file.source}, seed {seed}"):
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


async def _cells(
    log: Log, file: SeriesFile, spec: GameSpec, players: dict[str, Settings], scenarios: tuple[str, ...]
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
            start = (await _check(log, file, label, chosen, prompt, scenario)).start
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
    log: Log, file: SeriesFile, label: str, chosen: Settings, prompt: str | None, scenario: str | None
) -> PreparedRun:
    """Prepares a cell's run with one seed and no cap. The other seeds and the prices are checked apart."""
    rules = {name: value for name, value in chosen.rules.items() if name != "max_cost"}
    cell = replace(chosen, prompt=prompt, scenario=scenario, seed=next(iter(file.seeds), None), rules=rules)
    with _blaming(f"{file.source}, {label}"):
        checks.check_program(cell.model, file.folder)
        return await prepare(log, file.game, cell)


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


def _lines(file: SeriesFile, cells: Cells, scenarios: tuple[str, ...]) -> Iterator[SeriesLine]:
    """The lines of a series, each of which is played as one run or as several in a row."""
    keys = file.keys
    for (label, prompt, scenario), (chosen, start) in cells.items():
        idle, free = chosen.model.name == IDLE, chosen.model.provider == "baseline"
        campaign = bool(keys.campaign) and not idle
        if campaign and scenario != scenarios[0]:
            continue
        seeds = file.seeds or [start.seed if start.game.seeded and not campaign else None]
        repeats = 1 if idle and start.game.seeded else keys.repeats  # Idling plays a seed in one way only.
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
            )


def _terms(file: SeriesFile, cells: Cells, scenarios: tuple[str, ...]) -> dict[str, Any]:
    """The settings by name, as the log keeps them. What may be private is kept as a hash."""
    keys = file.keys
    usual, start = min(cells.values(), key=lambda cell: cell.settings.model.name == IDLE)  # Idle comes last.
    terms: dict[str, Any] = {
        "game": start.game.name,
        "build": start.game.build,
        "models": sorted({label for label, _, _ in cells}),
        "prompts": list(dict.fromkeys(prompt for _, prompt, _ in cells)),
        "scenarios": scenarios if keys.campaign else sorted(scenarios),
        "seeds": sorted(file.seeds, key=lambda seed: (isinstance(seed, str), seed)),
        "repeats": keys.repeats,
        "episodes": keys.episodes,
        "order_seed": keys.order_seed,
        "campaign": keys.campaign,
        "guide_images": [picture.blob.sha256[:12] for picture in start.opening_pictures] or None,
        "odds": next((_digest(start.odds) for _, start in cells.values() if start.odds), None),
    }
    terms |= {f"game.{name}": _digest(value) for name, value in usual.game.items()}
    terms |= {f"rules.{name}": value for name, value in usual.rules.items() if name != "max_cost"}
    for label, chosen in file.players.items():
        terms |= _model_terms(label, chosen.model) | _model_terms("fallback", chosen.fallback)
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(terms))
    return {name: value for name, value in plain.items() if value is not None}


def _model_terms(label: str, model: ModelChoice | None) -> dict[str, Any]:
    if model is None:
        return {}
    private = {"base_url", "extra_body"}
    if without_folders(model.name) != model.name:
        private.add("name")
    unset = asdict(ModelChoice(label))
    return {
        f"{label}.{name}": _digest(value) if name in private else value
        for name, value in asdict(model).items()
        if value != unset[name]
    }


def _digest(value: Any) -> str:
    return "#" + benchmark.fingerprint({"": value})
