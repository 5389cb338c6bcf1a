"""The fingerprint: a hash of all that makes two runs the same benchmark.

The model, the seed and Longplay's own version are no part of it.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import msgspec

from longplay.schemas.events import RunStarted
from longplay.schemas.game import GameFile
from longplay.schemas.rules import OPERATIONAL, BudgetRules

HARNESS_PARTS = ("prompt", "tools", "rules", "wording")  # The others say what a score means.

_BUDGETS = BudgetRules.__struct_fields__
# An imported run's other rules are not known. Its `run.started` has Longplay's defaults in their place.
_IMPORTED = (*_BUDGETS, "min_turn_seconds", "context_tokens")

# A hash leaves out a rule that has this value. These are not the defaults, and never follow them: to change
# this table changes the fingerprints of stored runs.
BASE_RULES: dict[str, Any] = {
    "game_seconds": None,
    "max_turns": None,
    "prepare_tries": 3,
    "min_turn_seconds": 8,
    "blind_turn_seconds": 5,
    "max_actions": 8,
    "max_calls": 32,
    "free_reading_replies": 11,
    "max_silent_replies": 4,
    "last_minute_seconds": 60,
    "narrow_after_nudges": 0,
    "narrow_after_memory_turns": 0,
    "max_memory_changes": 0,
    "max_invalid_inputs": 50,
    "stagnation_turns": 0,
    "recover_calls": True,
    "real_time": False,
    "min_frames": 6,
    "recent_actions": 3,
    "picture_every_turn": False,
    "reflexes": True,
    "plan_mode": False,
    "plan_patience_seconds": 120,
    "abandon_below": 0,
    "abandon_after": 10,
    "abandon_grace": 90,
    "playbook_chars": 0,
    "research": False,
    "long_goal_chars": 200,
    "short_goal_chars": 100,
    "plan_steps": 20,
    "notebook_chars": 8192,
    "notebook_revisions": True,
    "context_tokens": 120000,
    "strategy": "handoff",
    "compact_at": 0.65,
    "evict_to": 0.8,
    "max_messages": 0,
    "max_result_share": 0.15,
    "handoff_min_bytes": 40,
    "handoff_max_bytes": 12288,
    "max_pictures": 16,
    "keep_pictures": 4,
    "picture_width": 1280,
    "picture_tokens": 4096,
    "bytes_per_token": 2.5,
    "bad_reply_retries": 2,
    "max_repeats": 8,
    "view": "full",
    "action_delay_seconds": 0,
}


class _Recorded(msgspec.Struct):
    """The rules and odds as stored. Decoding in full would add a later release's rules and defaults."""

    rules: dict[str, Any]
    odds: Any = None


def parts(start: RunStarted, stored: msgspec.Raw | None = None) -> dict[str, str]:
    """A hash of each part. `stored` is the event's data in the log, unless the run is only planned.

    A run that did not record its wording has no such part.
    """
    game, scenario = start.game, start.scenario
    recorded = msgspec.json.decode(msgspec.json.encode(start) if stored is None else stored, type=_Recorded)
    rules = {
        name: value
        for name, value in recorded.rules.items()
        if name not in OPERATIONAL and (name, value) not in BASE_RULES.items()
    }
    if start.imported:
        rules = {name: value for name, value in rules.items() if name in _IMPORTED}
    score, win = scenario.score, scenario.win
    pictures = [picture.blob.sha256 for picture in start.opening_pictures]
    tools = game.tools + start.memory_tools  # What a model without vision lacks of them is its own affair.
    defining = {
        "game": [game.name, game.build],
        "scenario": [scenario.name, scenario.goal, *(rules.pop(name, None) for name in _BUDGETS)],
        "prompt": [start.prompt.text, game.guide, pictures],
        "tools": [[tool.name, tool.description, tool.parameters] for tool in tools],
        "rules": [rules, sorted(start.assists), recorded.odds if rules.get("abandon_below") else None],
        "scoring": [score.weights, score.constant, win and [win.stat, win.at_least, win.at_most]],
    }
    hashes = {name: digest(value) for name, value in defining.items()}
    if game.files:
        hashes["files"] = of_files(game.files)
    if start.wording:
        hashes["wording"] = digest(start.wording)
    return hashes


def of_files(files: Iterable[GameFile]) -> str:
    """The hash of a user's game files, wherever they lie and whatever they are called."""
    return digest(sorted(file.digest for file in files))


def differing(first: dict[str, str], second: dict[str, str]) -> list[str]:
    """The parts that are not the same in both, or that only one has."""
    return [part for part in first | second if first.get(part) != second.get(part)]


def fingerprint(hashes: dict[str, str]) -> str:
    return digest(hashes)


def _number(text: str) -> int | float:
    """A JSON number, such that 1 and 1.0 are the same."""
    number = float(text)
    return int(number) if number.is_integer() else number


def digest(value: Any) -> str:
    """A short hash of a JSON value."""
    plain = msgspec.json.Decoder(float_hook=_number)
    text = msgspec.json.encode(plain.decode(msgspec.json.encode(value)), order="sorted")
    return hashlib.sha256(text).hexdigest()[:12]
