"""The chance to win: fitting it, testing a rule on it, and choosing it for a run."""

from pathlib import Path

import msgspec

from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.odds import Odds
from longplay.schemas.rules import Rules


def for_run(path: str | None, game: GameSpec, scenario: Scenario, rules: Rules) -> Odds | None:
    return msgspec.json.decode(Path(path).read_bytes(), type=Odds) if path else None
