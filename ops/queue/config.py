"""The queue's file: what each name means on this machine, and the caps. Only names and caps leave it."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from longplay.ops.config import plugins, settings
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.events import Caps, Offer, Order, SeedNumber
from longplay.schemas.model import IDLE


class _QueueFile(Struct):
    caps: Caps
    models: dict[str, str | dict[str, Any]]
    games: dict[str, str | dict[str, Any]]
    format: Literal[1] = 1


class QueueGame(Struct, frozen=True):
    source: str  # Its name or file.
    seeds: tuple[SeedNumber, ...] = ()  # Which the rotation plays in turn.
    table: dict[str, Any] = {}  # The rest of its table, which is a run's settings.


@dataclass(frozen=True)
class QueueConfig:
    """A queue's file that has passed its checks."""

    path: Path
    caps: Caps
    models: dict[str, dict[str, Any]]
    games: dict[str, QueueGame]

    @property
    def offer(self) -> Offer:
        return Offer(tuple(self.games), tuple(self.models), self.caps)

    def settings_for(self, order: Order, **rules: Any) -> settings.Settings:
        """A run's settings. Only the prompt's name and the seed come from the order, the rest from here."""
        table = {"host": "local"} | self.games[order.game].table
        flags = self.models[order.model] | {"prompt": order.prompt, "seed": order.seed}
        where = f"{self.path.name}, [games.{order.game}] with [models.{order.model}]"
        chosen = settings.from_table(table, flags, where, self.path.parent)
        chosen.rules["max_cost"] = min(order.max_cost, chosen.rules.get("max_cost") or order.max_cost)
        chosen.rules.update(rules)
        return chosen


def load(path: Path) -> QueueConfig:
    file = tomlfile.convert(settings.read_table(path), _QueueFile, str(path))
    for section, tables in (("models", file.models), ("games", file.games)):
        if not tables:
            raise UsageError(f"{path}: [{section}] is empty. Name at least one.")
        for name in tables:
            if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII):
                raise UsageError(
                    f"{path}: {name!r} is no name for [{section}]. Use letters, digits, '.', '-' and '_'."
                )
    models = {name: _model(path, name, table) for name, table in file.models.items()}
    games = {name: _game(path, name, table) for name, table in file.games.items()}
    return QueueConfig(path.absolute(), file.caps, models, games)


def _model(path: Path, name: str, given: str | dict[str, Any]) -> dict[str, Any]:
    """A model's table as flags, so that it may bring rules of its own, such as `context_tokens`."""
    where = f"{path}, [models.{name}]"
    table = {"name": given} if isinstance(given, str) else dict(given)
    if "name" not in table:
        dotted = ' A name with a dot goes in quotes, as in [models."a-1.5"].'
        raise UsageError(f'{where} has no `name`. Add one, such as name = "openai:NAME".{dotted}')
    _refuse_keys(table, where, "model", "prompt", "seed")
    flags = {"model": table.pop("name")} | table
    chosen = settings.from_table({}, flags, where, path.parent)
    if chosen.model.is_agent:
        flags = {"agent": name} | flags  # So that its results have the name that the queue offers.
        _check_agent(replace(chosen.model, agent=flags["agent"]), where)
    _require_price(chosen, where)
    return flags


def _check_agent(agent: settings.ModelChoice, where: str) -> None:
    """Raises for an agent that no machine could start, or whose cost no cap could hold."""
    from longplay.ops.outside import checks  # Slow to import, and seldom needed.
    from longplay.ops.outside.program import command

    try:
        command.parsed(agent)
        if not (agent.metered or agent.price or agent.prices):
            raise UsageError(checks.no_meter(agent))
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from None


def _require_price(chosen: settings.Settings, where: str) -> None:
    from longplay.producers.models import prices, registry  # Slow to import, and seldom needed.

    for choice in filter(None, (chosen.model, chosen.fallback)):
        model = choice.metered or choice
        if model.provider == "rerun":
            raise UsageError(f"{where}: rerun:RUN plays only a whole run of its own. Use `longplay run`.")
        priced_later = registry.class_of(choice).fits_to_server  # Its server says whether it is free.
        if model.provider == "baseline" or priced_later or prices.sends_bills(model) or model.prices:
            continue
        if not (prices.parse(choice.price) if choice.price else prices.lookup(model)):
            raise UsageError(
                f"{where}: the cost cap needs a price, and none is known for {model.name}. "
                'Add price = "IN,OUT", in USD for a million tokens, or "0,0" for a free one.'
            )


def _game(path: Path, name: str, given: str | dict[str, Any]) -> QueueGame:
    where = f"{path}, [games.{name}]"
    table = {"source": name} | ({"source": given} if isinstance(given, str) else given)
    own = {key: table.pop(key) for key in ("source", "seeds") if key in table}
    keys = tomlfile.convert(own, QueueGame, where)
    _refuse_keys(table, where, "model", "prompt")
    settings.from_table(table, {"model": IDLE}, where, path.parent)
    return QueueGame(plugins.relative_to(path.absolute().parent, keys.source), keys.seeds, table)


def _refuse_keys(table: dict[str, Any], where: str, *keys: str) -> None:
    for key in keys:
        if key in table:
            raise UsageError(f"{where}: a submission picks `{key}`. Remove it from this table.")
