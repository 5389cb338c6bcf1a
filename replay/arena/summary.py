"""A run's definition and its ending, from its run.json and episode.json."""

import hashlib
import re
from typing import Any
from urllib.parse import urlsplit

import msgspec

from longplay.replay.arena.folder import Folder, dig, number, text
from longplay.schemas import events
from longplay.schemas.endings import Ending
from longplay.schemas.game import GameSpec, Scenario, Score
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules
from longplay.schemas.text import one_line

_PROVIDERS = {"openrouter.ai": "openrouter", "api.anthropic.com": "anthropic", "api.openai.com": "openai"}
_MOST_SILENT = 4


def run_id(folder: Folder) -> str:
    """A run that may still be growing is kept apart from what it will become."""
    name = text(folder.run, "id")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,47}", name):
        name = hashlib.sha256(name.encode()).hexdigest()[:16]
    return f"arena-{name}" + "-unfinished" * (text(folder.run, "status") == "running")


def _task(folder: Folder) -> str:
    return text(folder.run, "benchmarkType") or text(folder.episode, "benchmark") or "unknown"


def started(folder: Folder, learns: bool, stat: str) -> events.RunStarted:
    """Its authors compare runs within a minor version, so that stands for the build."""
    run, series = folder.run, dig(folder.run, "series")
    version = ".".join(text(run, "benchmark", "version").lstrip("v").split(".")[:2])
    origin = f"CrusaderArena {version}".strip()
    rules = _rules(run)
    save, variant = text(folder.episode, "save"), " (no arms)" * (stat != "net_worth")
    score = Score(f"Net worth{variant}, as CrusaderArena gives it.", {stat: 1})
    scenario = Scenario(save + variant if save else _task(folder), _task(folder), score, rules.game_seconds)
    return events.RunStarted(
        longplay="",
        renderer=0,
        game=GameSpec(
            "stronghold",
            "Stronghold Crusader: Definitive Edition",
            origin,
            guide="",
            tools=(),
            scenarios=(scenario,),
            clock=True,
            pictures=True,
            seeded=False,
        ),
        scenario=scenario,
        seed=None,
        model=_model(dig(run, "model")),
        prompt=events.Prompt(origin, None, text(run, "prompt")),
        rules=rules,
        opening="",
        assists=("a playbook",) * learns,
        series=_membership(series, learns) if text(series, "id") else None,
        imported=origin,
    )


def _membership(series: Any, learns: bool) -> events.Membership:
    name, episode = text(series, "id"), int(number(series, "episode") or 1)
    attempt = int(number(series, "attempt") or 1)
    return events.Membership(name, name if learns else f"{name}-{episode}", episode if learns else 1, attempt)


def _model(model: Any) -> ModelSettings:
    """Without its address, which may hold a password."""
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
        "min_turn_seconds": number(config, "minTurnSeconds") or 0,
        "context_tokens": int(number(config, "contextBudget") or 0),
        "max_turns": int(number(run, "maxTurns") or 0),
    }
    return msgspec.convert({name: value for name, value in known.items() if 0 < value < 1e12}, Rules)


def finished(folder: Folder, silent_replies: int, has_final_reading: bool) -> events.RunFinished:
    """The ending counts in reports only if the run does in its own: as valid, or as the model's failure."""
    run, episode = folder.run, folder.episode
    status, ended_by = text(run, "status"), text(run, "progress", "budget", "endedBy")
    pause = text(run, "progress", "finalPause")
    tests = {
        f"its status is {status or 'unknown'}": status == "completed",
        "its game time was not used up": ended_by == "game_time",
        "its last pause was not confirmed": pause.startswith("Confirmed paused"),
        "it has no final reading": has_final_reading,
    }
    problems = [problem for problem, passed in tests.items() if not passed]
    valid = dig(episode, "valid")
    if valid is True or (valid is None and not problems):
        return events.RunFinished("budget_used")
    theirs = dig(episode, "invalid")
    reasons = list(map(text, theirs)) if isinstance(theirs, list) else problems
    said = [text(run, "progress", "stopReason"), text(run, "progress", "endError"), *reasons]
    endings: dict[str, Ending] = {
        "stopped": "stopped",
        "timed-out": "time_limit",
        "running": "killed",
        "interrupted": "killed",
    }
    if status in endings:
        ending = endings[status]
    elif silent_replies >= _MOST_SILENT and not ended_by:
        ending = "no_tool_calls"
    elif status == "completed" and ended_by != "game_time":
        ending = "time_limit" if ended_by else "stopped"
    else:
        ending = "host_failed"
    sentences = (f"{part[0].upper()}{part[1:].removesuffix('.')}." for part in said if part)
    return events.RunFinished(ending, one_line(" ".join(sentences), 1000))
