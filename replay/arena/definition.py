"""A run's definition, from its run.json and episode.json."""

import hashlib
import re
from typing import Any
from urllib.parse import urlsplit

import msgspec

from longplay.producers.models.lenient_json import dig
from longplay.projections.benchmark import BASE_RULES
from longplay.replay.arena.folder import RunFolder, number, text
from longplay.schemas import events
from longplay.schemas.game import GameSpec, Scenario, Score
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules

REVISION = 2  # Of this importer. Raise it whenever the same folder comes to give other events.
_PROVIDERS = {"openrouter.ai": "openrouter", "api.anthropic.com": "anthropic", "api.openai.com": "openai"}


def run_id(folder: RunFolder) -> str:
    """An imported run's id. One that may still be growing is kept apart from what it will become."""
    name = text(folder.run, "id")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,47}", name):
        name = hashlib.sha256(name.encode()).hexdigest()[:16]
    return f"arena-{name}-unfinished" if text(folder.run, "status") == "running" else f"arena-{name}"


def started(folder: RunFolder, learns: bool, stat: str) -> events.RunStarted:
    """The run's first event. CrusaderArena compares runs within a minor version, so that is the build."""
    run, series = folder.run, dig(folder.run, "series")
    version = ".".join(text(run, "benchmark", "version").lstrip("v").split(".")[:2])
    origin = f"CrusaderArena {version}".strip()
    rules = _rules(run)
    save = text(folder.episode, "save")
    variant = "" if stat == "net_worth" else " (no arms)"
    score = Score(f"Net worth{variant}, as CrusaderArena gives it.", {stat: 1})
    task = text(run, "benchmarkType") or text(folder.episode, "benchmark") or "unknown"
    scenario = Scenario(save + variant if save else task, task, score, rules.budget.game_seconds)
    title = "Stronghold Crusader: Definitive Edition"
    game = GameSpec(
        "stronghold",
        title,
        origin,
        guide="",
        tools=(),
        scenarios=(scenario,),
        clock=True,
        pictures=True,
        seeded=False,
    )
    return events.RunStarted(
        longplay=f"importer {REVISION}",
        renderer=0,
        game=game,
        scenario=scenario,
        seed=None,
        model=_model(dig(run, "model")),
        prompt=events.Prompt(origin, None, text(run, "prompt")),
        rules=rules,
        opening="",
        assists=("a playbook",) if learns else (),
        series=_membership(series, learns) if text(series, "id") else None,
        imported=origin,
    )


def _membership(series: Any, learns: bool) -> events.Membership:
    name, episode = text(series, "id"), int(number(series, "episode") or 1)
    attempt = int(number(series, "attempt") or 1)
    if learns:
        return events.Membership(name, name, episode, attempt)
    return events.Membership(name, f"{name}-{episode}", 1, attempt)  # Each episode stands alone.


def _model(model: Any) -> ModelSettings:
    """The model's settings, without its address, which may hold a password."""
    try:
        provider = _PROVIDERS.get(urlsplit(text(model, "baseUrl")).hostname or "", "chat")
    except ValueError:
        provider = "chat"
    name = text(model, "modelId") or text(model, "name") or "unknown"
    settings = ModelSettings(f"{provider}:{name}", reasoning_effort=text(model, "reasoning") or None)
    most = int(number(model, "maxTokens") or 0)
    return msgspec.structs.replace(settings, max_output_tokens=most) if 1 <= most <= 10**12 else settings


def _rules(run: Any) -> Rules:
    config = dig(run, "config")
    known = {
        "game_seconds": number(run, "progress", "budget", "gameSeconds")
        or 60 * (number(config, "gameMinutes") or 0),
        "real_seconds": 60 * (number(config, "wallLimitMinutes") or 0),
        "context_tokens": int(number(config, "contextBudget") or 0),
        "max_turns": int(number(run, "maxTurns") or 0),
    }
    known = {name: value for name, value in known.items() if 0 < value < 1e12}
    least = number(config, "minTurnSeconds")
    if least is not None and 0 <= least < 1e12:
        known["min_turn_seconds"] = least
    return msgspec.convert(BASE_RULES | known, Rules)  # So that no later default changes a fingerprint.
