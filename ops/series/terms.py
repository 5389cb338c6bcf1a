"""A series' settings as its log keeps them, and the check that they have not changed since it began."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from longplay.ops.config.settings import ModelChoice
from longplay.ops.series.cells import PlannedGame
from longplay.ops.series.file import Keys
from longplay.projections import benchmark
from longplay.schemas.events import SeriesDefinition
from longplay.schemas.game import GameSpec
from longplay.schemas.model import IDLE, without_folders
from longplay.schemas.text import one_line


def of_series(keys: Keys, games: Sequence[PlannedGame]) -> dict[str, Any]:
    """The settings by name. What may be private is kept as a hash.

    With several games, the name of a game's own setting begins with the game and its scenarios.
    """
    labels = [(label, prompt) for game in games for label, prompt, _ in game.cells]
    terms: dict[str, Any] = {
        "models": sorted({label for label, _ in labels}),
        "prompts": list(dict.fromkeys(prompt for _, prompt in labels)),
        "episodes": keys.episodes,
        "order_seed": keys.order_seed,
        "campaign": keys.campaign,
    }
    for label, chosen in games[0].given.players.items():
        terms |= _model_terms(label, chosen.model) | _model_terms("fallback", chosen.fallback)
    if len(games) == 1:
        terms |= _game_terms(keys, games[0])
    else:
        terms["games"] = sorted(
            f"{game.spec.name}/{scenario}" for game in games for scenario in game.scenarios
        )
        for game in games:
            prefix = f"{game.spec.name}/{'+'.join(sorted(game.scenarios))}"
            terms |= {f"{prefix} {name}": value for name, value in _game_terms(keys, game).items()}
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(terms))
    return {name: value for name, value in plain.items() if value is not None}


def _game_terms(keys: Keys, game: PlannedGame) -> dict[str, Any]:
    given, cells = game.given, game.cells.values()
    usual, start = min(cells, key=lambda cell: cell.settings.model.name == IDLE)  # Idle comes last.
    terms: dict[str, Any] = {
        "game": start.game.name,
        "build": start.game.build,
        "scenarios": game.scenarios if keys.campaign else sorted(game.scenarios),
        "seeds": sorted(given.seeds, key=lambda seed: (isinstance(seed, str), seed)),
        "repeats": given.repeats,
        "guide_images": [picture.blob.sha256[:12] for picture in start.opening_pictures] or None,
        "odds": next((_digest(start.odds) for _, start in cells if start.odds), None),
        "floor": given.floor and given.floor.value,
        "reference": given.reference and given.reference.value,
    }
    terms |= {f"game.{name}": _digest(value) for name, value in usual.game.items()}
    return terms | {f"rules.{name}": value for name, value in usual.rules.items() if name != "max_cost"}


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


def benchmark_of(games: Sequence[PlannedGame]) -> dict[str, str]:
    """A hash of each part of the benchmark, over all the runs."""
    cells = {(game.spec.name, *key): cell for game in games for key, cell in game.cells.items()}
    hashes = [benchmark.parts(cells[key].start) for key in sorted(cells)]
    names = dict.fromkeys(part for one in hashes for part in one)
    return {part: _digest([one.get(part) for one in hashes]) for part in names}


def changes(old: SeriesDefinition, new: SeriesDefinition, game: GameSpec) -> list[str]:
    """Each change in words, but for an upgrade that leaves the meaning of a score as it was."""
    is_renamed = game.build != old.settings.get("build") == game.former_build  # By an upgrade.
    if is_renamed:
        old = replace(old, settings=old.settings | {"build": game.build})
    names = [key for key in new.settings | old.settings if old.settings.get(key) != new.settings.get(key)]
    if "games" in names:  # The rest follows from it.
        names = ["games"]
    if names:
        return [
            f"{key} was {_shown(old.settings.get(key))} and is {_shown(new.settings.get(key))}"
            for key in names
        ]
    differing = benchmark.differing(old.benchmark, new.benchmark)
    allowed: tuple[str, ...] = benchmark.HARNESS_PARTS if "wording" in differing else ()
    if allowed and "files" not in old.benchmark:  # The release that began it did not record them.
        allowed = (*allowed, "files")
    if is_renamed:
        allowed = (*allowed, "game")
    parts = [part for part in differing if part not in allowed]
    return [f"the benchmark differs in its {', '.join(parts)}"] if parts else []


def _shown(value: Any) -> str:
    return "not set" if value is None else one_line(msgspec.json.encode(value).decode(), 120)


def _digest(value: Any) -> str:
    return "#" + benchmark.fingerprint({"": value})
