"""A series' file: its own keys, each game's, and a run's settings for the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from longplay.ops.config import plugins, settings
from longplay.ops.config.settings import Table
from longplay.ops.series import player_flags
from longplay.ops.series.players import players_of
from longplay.producers import anchors
from longplay.projections import benchmark
from longplay.schemas import tomlfile
from longplay.schemas.base import Count, Positive
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Campaign
from longplay.schemas.game import Anchor, Seed
from longplay.schemas.rules import Rules

MAX_LINES = 20_000
_LONGEST_STEM = 41  # Of a name that gets a hash of its models.
_AXES = {"model": "models", "prompt": "prompts", "scenario": "scenarios", "seed": "seeds"}
_OF_ONE_GAME = ("scenarios", "floor", "reference")
_SETTINGS_OF_A_GAME = (
    "options",
    "rules",
    "guide_images",
    "odds",
    "host",
    "display",
    *Rules.__struct_fields__,
)
_Few = Annotated[int, Meta(ge=1, le=1000)]


class _SeedRange(Struct, frozen=True):
    first: int = field(name="from")
    last: int = field(name="to")


class GameKeys(Struct, frozen=True):
    """The keys that a game's table shares with the whole file."""

    scenarios: tuple[str, ...] = ()
    seeds: tuple[Seed, ...] | _SeedRange = ()
    repeats: _Few = 1
    floor: Anchor | None = None
    reference: Anchor | None = None


class Keys(GameKeys, frozen=True):
    """The keys that only a series' file has."""

    name: str | None = None
    games: tuple[str | Table, ...] = ()
    models: tuple[str | Table, ...] = ()
    prompts: tuple[str, ...] = ()
    episodes: _Few = 1
    order_seed: int = 0
    idle: bool | None = None
    campaign: Campaign | None = None
    max_cost: Positive | None = None
    parallel: _Few | None = None
    attempts: Count | None = None


@dataclass(frozen=True)
class SeriesGame:
    """What a series' file says of one game."""

    game: str  # A name or a path.
    source: str  # What errors call it.
    scenarios: tuple[str, ...]
    seeds: tuple[Seed, ...]
    repeats: int
    floor: Anchor | None
    reference: Anchor | None
    players: dict[str, settings.Settings]  # By label, with no prompt, scenario or seed.


@dataclass(frozen=True)
class SeriesFile:
    """A series' file, with its flags applied."""

    name: str
    source: str  # What errors call it.
    keys: Keys
    games: tuple[SeriesGame, ...]
    folder: Path = Path()  # The one that the paths in an agent's command count from.


def load(path: Path, flags: dict[str, Any]) -> SeriesFile:
    """Reads a series' file. `flags` have the names of its keys, and None for one that was not given."""
    return from_table(settings.read_table(path), flags, path)


def from_table(table: Table, flags: dict[str, Any], path: Path) -> SeriesFile:
    """Like `load`, for a file that is parsed."""
    source, given = str(path), {key: value for key, value in flags.items() if value is not None}
    _refuse_unknown(table, (*Keys.__struct_fields__, *settings.TOP_KEYS), source)
    own = {key: table.pop(key) for key in Keys.__struct_fields__ if key in table}
    _take_singulars(table, own, source)
    names = given.get("models", ())
    player_flags.apply(table, given)
    if not (own | given).get("models"):
        raise UsageError(
            f'{source} names no model. Add a line such as models = ["baseline:script"], or give --model.'
        )
    if "games" in own:
        own["games"] = _listed_games(own["games"], source)
    tomlfile.convert(given, Keys, "The command line")
    keys = tomlfile.convert(own | given, Keys, source)
    _check_kind(keys, source)
    name = path.stem if keys.name is None else keys.name
    if names and "name" not in given:  # Other models make another series.
        name = f"{name[:_LONGEST_STEM]}-{benchmark.digest(sorted(names))[:6]}"
    return SeriesFile(name, source, keys, tuple(_games(table, own, keys, path)), path.parent.absolute())


def _refuse_unknown(table: Table, known: tuple[str, ...], source: str) -> None:
    for key in table:
        if key not in known:
            raise UsageError(f"{source}: {unknown('key', key, known)}")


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


def _listed_games(games: Any, source: str) -> list[Any]:
    """`games` as a list. Tables such as [games.trek] are named by their keys, as in a queue's file."""
    if isinstance(games, dict) and games and all(isinstance(table, dict) for table in games.values()):
        return [{"name": name} | table for name, table in games.items()]
    if not (isinstance(games, list) and games):
        raise UsageError(
            f'{source}: `games` must list games. Write games = ["trek", "crafter"], or [[games]] tables.'
        )
    return games


def _games(table: Table, own: Table, keys: Keys, path: Path) -> Iterator[SeriesGame]:
    source = str(path)
    if not keys.games:
        yield _game(_take_game(table, source), table, keys, keys, source, path.parent)
        return
    if "game" in table:
        raise UsageError(
            f"{source}: Both `game` and `games` are set. Keep `games`, and give a game its `options`."
        )
    if len(keys.games) > 1 and (misplaced := [key for key in _OF_ONE_GAME if key in own]):
        raise UsageError(
            f"{source}: `{misplaced[0]}` is for one game. Move it to that game's [[games]] table."
        )
    for entry in keys.games:
        yield _listed_game({"name": entry} if isinstance(entry, str) else dict(entry), table, own, keys, path)


def _listed_game(entry: Table, shared: Table, own: Table, keys: Keys, path: Path) -> SeriesGame:
    """One of `games`. What its table sets wins over what the whole file does."""
    name = entry.pop("name", None)
    if not (name and isinstance(name, str)):
        raise UsageError(f'{path}: One of `games` has no name. Add a line such as name = "trek".')
    source = f"{path}, game {name}"
    known = (*GameKeys.__struct_fields__, "scenario", "seed", *_SETTINGS_OF_A_GAME)
    rules = entry.get("rules")
    for key in (*entry, *(rules if isinstance(rules, dict) else ())):
        if key == "max_cost" or (key not in known and key in (*Keys.__struct_fields__, *settings.TOP_KEYS)):
            raise UsageError(f"{source}: `{key}` is for the whole series. Move it above the first table.")
    _refuse_unknown(entry, known, source)
    if has_no_seeds := entry.get("seeds") == []:
        del entry["seeds"]
    its_own = {key: entry.pop(key) for key in GameKeys.__struct_fields__ if key in entry}
    _take_singulars(entry, its_own, source)
    inherited = {key: own[key] for key in GameKeys.__struct_fields__ if key in own}
    game_keys = tomlfile.convert(
        inherited | its_own | ({"seeds": []} if has_no_seeds else {}), GameKeys, source
    )
    if not isinstance(options := entry.pop("options", {}), dict):
        raise UsageError(f"{source}: `options` must be a table. Write it as options = {{ KEY = VALUE }}.")
    its_settings = settings.nested(entry | {"game": options}, source)
    return _game(name, _overridden(shared, its_settings), game_keys, keys, source, path.parent)


def _overridden(shared: Table, own: Table) -> Table:
    """The file's settings under a game's own, whose rules are all in their table."""
    rules, common = own.get("rules", {}), shared.get("rules", {})
    rest = {key: value for key, value in shared.items() if key not in rules}
    return rest | own | {"rules": common | rules if isinstance(common, dict) else common}


def _game(name: str, table: Table, own: GameKeys, keys: Keys, source: str, folder: Path) -> SeriesGame:
    players, seeds = players_of(table, keys.models, keys.episodes, source, folder), _seeds(own.seeds, source)
    _refuse_twice([label for label, _ in players], "models", source, "or give each a `label`")
    _refuse_twice(list(own.scenarios), "scenarios", source, "or use `repeats`")
    _refuse_twice([str(seed) for seed in seeds], "seeds", source, "or use `repeats`")
    anchors.check(own.floor, own.reference, source)
    game = plugins.relative_to(folder, name)
    return SeriesGame(
        game, source, own.scenarios, seeds, own.repeats, own.floor, own.reference, dict(players)
    )


def _take_game(table: dict[str, Any], source: str) -> str:
    game = table["game"].pop("name", None) if isinstance(table.get("game"), dict) else table.pop("game", None)
    if not (game and isinstance(game, str)):
        raise UsageError(f'{source} names no game. Add game = "trek", or name = "trek" under [game].')
    return game


def _check_kind(keys: Keys, source: str) -> None:
    if keys.campaign and len(keys.games) > 1:
        raise UsageError(
            f"{source}: A campaign is played in one game. Remove [campaign], or the other games."
        )
    if keys.campaign and keys.episodes > 1:
        raise UsageError(
            f"{source}: A campaign has `retries`, not `episodes`. To let it learn, set playbook_chars = 8192."
        )
    if keys.campaign and keys.campaign.rollback_turns and keys.campaign.rollback_seconds:
        raise UsageError(f"{source}: Both `rollback_turns` and `rollback_seconds` are set. Remove one.")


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
