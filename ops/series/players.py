"""The players of a series: the settings that its file gives to each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longplay.ops.config import settings
from longplay.ops.outside.checks import OF_THE_OWN_LOOP
from longplay.schemas.errors import UsageError
from longplay.schemas.model import IDLE, without_folders

_PLAYBOOK_CHARS = 8192
_OF_AN_AGENT = ("agent", "agent_model")
_OF_THE_METER = ("base_url", "api_key_env", "price", "prices")


def players_of(
    table: dict[str, Any], entries: Sequence[str | dict[str, Any]], episodes: int, source: str, folder: Path
) -> list[tuple[str, settings.Settings]]:
    """The label and the settings of each of `models`. A shared setting goes to those that can take it.

    One that none can take is left in, so that it is refused and not silently dropped.
    """
    models = [{"name": entry} if isinstance(entry, str) else dict(entry) for entry in entries]
    labels = [model.pop("label", None) for model in models]
    if not all("name" in model for model in models):
        raise UsageError(f'{source}: One of `models` has no name. Add name = "PROVIDER:NAME".')
    first_reading = [settings.from_table(table, {"model": model}, source, folder) for model in models]
    unfit = [_unfit_for(chosen.model) for chosen in first_reading]
    for_none = set.intersection(*unfit)
    return [
        _player(model, label, _without(table, names - for_none), episodes, source, folder)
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
    model: dict[str, Any], label: Any, table: dict[str, Any], episodes: int, source: str, folder: Path
) -> tuple[str, settings.Settings]:
    """The label and the settings of one of `models`."""
    chosen = settings.from_table(table, {"model": model}, source, folder)
    if chosen.model.is_agent and isinstance(label, str) and not chosen.model.agent:
        chosen = replace(chosen, model=replace(chosen.model, agent=label))
    if chosen.model.provider == "person":
        raise UsageError(f"{source}: A series plays unattended. Give {chosen.model.name} to `longplay run`.")
    if label is None:
        label = without_folders(chosen.model.label).replace("|", "/")
    if not (isinstance(label, str) and label.strip() and label.isprintable()) or "|" in label:
        raise UsageError(f"{source}: {label!r} cannot be a model's label. Use plain text without '|'.")
    if episodes > 1:
        if chosen.model.is_agent:
            raise UsageError(
                f"{source}: Episodes hand on a playbook, which Longplay cannot ask of {label}. Use `repeats`."
            )
        chosen = replace(chosen, rules={"playbook_chars": _PLAYBOOK_CHARS} | chosen.rules)
        if not chosen.rules["playbook_chars"]:
            raise UsageError(
                f"{source}: Episodes need a playbook. Remove `playbook_chars`, or use `repeats`."
            )
    if chosen.model.provider == "baseline":
        return label, as_baseline(chosen, chosen.model.name)
    return label, chosen


def as_baseline(chosen: settings.Settings, name: str) -> settings.Settings:
    """The settings for a baseline, which takes none of a model's. Idling is never given up as hopeless."""
    chosen = replace(chosen, model=settings.ModelChoice(name), fallback=None)
    return replace(chosen, odds=None, rules=chosen.rules | {"abandon_below": 0}) if name == IDLE else chosen
