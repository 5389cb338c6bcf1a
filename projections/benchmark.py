"""What makes two runs the same benchmark. The model, the seed and Longplay's own version do not."""

import hashlib
from typing import Any

import msgspec

from longplay.schemas.events import RunStarted
from longplay.schemas.rules import Rules

# These decide whether a run finishes and what is recorded of it, not how it can be played.
_OPERATIONAL = frozenset(
    """preset max_cost real_seconds request_timeout retry_delays max_retry_after outage_seconds footage
    checkpoint_seconds max_restarts restart_window_seconds reader_silent_seconds clock_stuck_seconds
    bad_frame_seconds host_absent_seconds stall_seconds max_game_mb min_free_mb interview""".split()  # noqa: SIM905
)
_BUDGETS = ("game_seconds", "max_turns")


def parts(start: RunStarted) -> dict[str, str]:
    """A hash of each part. A rule at its default is left out, so that a new rule changes no old hash."""
    game, scenario, usual = start.game, start.scenario, Rules()
    rules = {
        name: value
        for name, value in msgspec.structs.asdict(start.rules).items()
        if value != getattr(usual, name) and name not in _OPERATIONAL
    }
    score, win = scenario.score, scenario.win
    pictures = [picture.blob.sha256 for picture in start.opening_pictures]
    defining = {
        "game": [game.name, game.build],
        "scenario": [scenario.name, scenario.goal, *(rules.pop(name, None) for name in _BUDGETS)],
        "prompt": [start.prompt.text, game.guide, pictures],
        "tools": [[tool.name, tool.description, tool.parameters] for tool in start.tools],
        "rules": [rules, sorted(start.assists), start.odds if start.rules.abandon_below else None],
        "scoring": [score.weights, score.constant, win and [win.stat, win.at_least, win.at_most]],
    }
    return {name: _digest(value) for name, value in defining.items()}


def fingerprint(hashes: dict[str, str]) -> str:
    return _digest(hashes)


def _digest(value: Any) -> str:
    # Through floats, so that 1 and 1.0 are one number.
    plain = msgspec.json.Decoder(float_hook=lambda text: int(n) if (n := float(text)).is_integer() else n)
    text = msgspec.json.encode(plain.decode(msgspec.json.encode(value)), order="sorted")
    return hashlib.sha256(text).hexdigest()[:12]
