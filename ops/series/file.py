"""A series' file: its own keys, and a run's settings for the rest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from longplay.ops.config import plugins, settings
from longplay.ops.outside.checks import OF_THE_OWN_LOOP
from longplay.schemas import tomlfile
from longplay.schemas.base import Count, Positive
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Campaign
from longplay.schemas.game import Seed
from longplay.schemas.model import IDLE, without_folders

MAX_LINES = 20_000
_PLAYBOOK_CHARS = 8192
_AXES = {"model": "models", "prompt": "prompts", "scenario": "scenarios", "seed": "seeds"}
_OF_AN_AGENT = ("agent", "agent_model")
_OF_THE_METER = ("base_url", "api_key_env", "price", "prices")
_Few = Annotated[int, Meta(ge=1, le=1000)]


class _SeedRange(Struct, frozen=True):
    first: int = field(name="from")
    last: int = field(name="to")


class Keys(Struct, frozen=True):
    """The keys that only a series' file has."""

    name: str | None = None
    models: tuple[str | dict[str, Any], ...] = ()
    prompts: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    seeds: tuple[Seed, ...] | _SeedRange = ()
    repeats: _Few = 1
    episodes: _Few = 1
    order_seed: int = 0
    idle: bool | None = None
    campaign: Campaign | None = None
    max_cost: Positive | None = None
    parallel: _Few | None = None
    attempts: Count | None = None


@dataclass(frozen=True)
class SeriesFile:
    """A series' file, with its flags applied."""

    name: str
    source: str  # What errors call it.
    game: str
    keys: Keys
    seeds: tuple[Seed, ...]
    players: dict[str, settings.Settings]  # By label, with no prompt, scenario or seed.
    folder: Path = Path()  # The one that the paths in an agent's command count from.


def load(path: Path, flags: dict[str, Any]) -> SeriesFile:
    """Reads a series' file. `flags` have the names of its keys, and None for one that was not given."""
    source, table = str(path), settings.read_table(path)
    known = (*Keys.__struct_fields__, *settings.TOP_KEYS)
    for key in table:
        if key not in known:
            raise UsageError(f"{source}: {unknown('key', key, known)}")
    own = {key: table.pop(key) for key in Keys.__struct_fields__ if key in table}
    _take_singulars(table, own, source)
    given = {key: value for key, value in flags.items() if value is not None}
    tomlfile.convert(given, Keys, "The command line")
    keys = tomlfile.convert(own | given, Keys, source)
    _check_kind(keys, source)
    game = plugins.relative_to(path.parent, _take_game(table, source))
    players = _players(table, keys, path)
    seeds = _seeds(keys.seeds, source)
    _refuse_twice([label for label, _ in players], "models", source, "or give each a `label`")
    _refuse_twice(list(keys.scenarios), "scenarios", source, "or use `repeats`")
    _refuse_twice([str(seed) for seed in seeds], "seeds", source, "or use `repeats`")
    name = path.stem if keys.name is None else keys.name
    return SeriesFile(name, source, game, keys, seeds, dict(players), path.parent.absolute())


def _take_singulars(table: dict[str, Any], own: dict[str, Any], source: str) -> None:
    """Moves a run's `seed = 7` to `own` as `seeds = [7]`, and so on. A [model] with no name is shared."""
    for one, many in _AXES.items():
        value = table.get(one)
        if isinstance(value, list):
            raise UsageError(f"{source}: `{one}` takes one value. For a list, write `{many}`.")
        if own.get(many) == []:
            raise UsageError(f"{source}: `{many}` is empty. List at least one, or remove the line.")
        if isinstance(own.get(many), str | int):
            example = "[1, 2, 3] or { from = 1, to = 10 }" if many == "seeds" else f'["{own[many]}"]'
            raise UsageError(f"{source}: `{many}` must be a list. Write it as {many} = {example}.")
        if value is None or (one == "model" and isinstance(value, dict) and "name" not in value):
            continue
        if many in own:
            raise UsageError(f"{source}: Both `{one}` and `{many}` are set. Keep `{many}` alone.")
        own[many] = [table.pop(one)]
    if "models" not in own:
        raise UsageError(f'{source} names no model. Add a line such as models = ["baseline:script"].')


def _take_game(table: dict[str, Any], source: str) -> str:
    game = table["game"].pop("name", None) if isinstance(table.get("game"), dict) else table.pop("game", None)
    if not (game and isinstance(game, str)):
        raise UsageError(f'{source} names no game. Add game = "trek", or name = "trek" under [game].')
    return game


def _check_kind(keys: Keys, source: str) -> None:
    if keys.campaign and keys.episodes > 1:
        raise UsageError(
            f"{source}: A campaign has `retries`, not `episodes`. To let it learn, set playbook_chars = 8192."
        )
    if keys.campaign and keys.campaign.rollback_turns and keys.campaign.rollback_seconds:
        raise UsageError(f"{source}: Both `rollback_turns` and `rollback_seconds` are set. Remove one.")


def _players(table: dict[str, Any], keys: Keys, path: Path) -> list[tuple[str, settings.Settings]]:
    """The label and the settings of each of `models`. A shared setting goes to those that can take it.

    One that none can take is left in, so that it is refused and not silently dropped.
    """
    models = [{"name": entry} if isinstance(entry, str) else dict(entry) for entry in keys.models]
    labels = [model.pop("label", None) for model in models]
    if not all("name" in model for model in models):
        raise UsageError(f'{path}: One of `models` has no name. Add name = "PROVIDER:NAME".')
    first_reading = [settings.from_table(table, {"model": model}, str(path), path.parent) for model in models]
    unfit = [_unfit_for(chosen.model) for chosen in first_reading]
    for_none = set.intersection(*unfit)
    return [
        _player(model, label, _without(table, names - for_none), keys, path)
        for model, label, names in zip(models, labels, unfit, strict=True)
    ]


def _unfit_for(model: settings.ModelChoice) -> set[str]:
    """The settings that mean nothing for this kind of player."""
    if not model.is_model:
        return {*_OF_AN_AGENT, "fallback", *OF_THE_OWN_LOOP, *_OF_THE_METER}
    if not model.is_agent:
        return set(_OF_AN_AGENT)
    return {"fallback", *OF_THE_OWN_LOOP, *(() if model.metered else _OF_THE_METER)}


def _without(table: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """A file's table without these settings, whether they stand at its top or under [model]."""
    rest = {key: value for key, value in table.items() if key not in names}
    return rest | {"model": _without(rest["model"], names)} if "model" in rest else rest


def _player(
    model: dict[str, Any], label: Any, table: dict[str, Any], keys: Keys, path: Path
) -> tuple[str, settings.Settings]:
    """The label and the settings of one of `models`."""
    chosen = settings.from_table(table, {"model": model}, str(path), path.parent)
    if chosen.model.is_agent and isinstance(label, str) and not chosen.model.agent:
        chosen = replace(chosen, model=replace(chosen.model, agent=label))
    if chosen.model.provider == "person":
        raise UsageError(f"{path}: A series plays unattended. Give {chosen.model.name} to `longplay run`.")
    if label is None:
        label = without_folders(chosen.model.label).replace("|", "/")
    if not (isinstance(label, str) and label.strip() and label.isprintable()) or "|" in label:
        raise UsageError(f"{path}: {label!r} cannot be a model's label. Use plain text without '|'.")
    if keys.episodes > 1:
        if chosen.model.is_agent:
            raise UsageError(
                f"{path}: Episodes hand on a playbook, which Longplay cannot ask of {label}. Use `repeats`."
            )
        chosen = replace(chosen, rules={"playbook_chars": _PLAYBOOK_CHARS} | chosen.rules)
        if not chosen.rules["playbook_chars"]:
            raise UsageError(f"{path}: Episodes need a playbook. Remove `playbook_chars`, or use `repeats`.")
    if chosen.model.provider == "baseline":
        return label, as_baseline(chosen, chosen.model.name)
    return label, chosen


def as_baseline(chosen: settings.Settings, name: str) -> settings.Settings:
    """The settings for a baseline, which takes none of a model's. Idling is never given up as hopeless."""
    chosen = replace(chosen, model=settings.ModelChoice(name), fallback=None)
    return replace(chosen, odds=None, rules=chosen.rules | {"abandon_below": 0}) if name == IDLE else chosen


def _seeds(given: tuple[Seed, ...] | _SeedRange, source: str) -> tuple[Seed, ...]:
    if isinstance(given, tuple):
        return given
    if not 0 <= given.last - given.first < MAX_LINES:
        raise UsageError(f"{source}: `seeds` must span from 1 to {MAX_LINES} seeds. Correct `from` or `to`.")
    return tuple(range(given.first, given.last + 1))


def _refuse_twice(values: list[str], key: str, source: str, otherwise: str) -> None:
    seen = set()
    for value in values:
        if value in seen:
            raise UsageError(f"{source}: `{key}` lists {value} twice. Remove one, {otherwise}.")
        seen.add(value)
