"""The file of fitted odds that a run is given."""

from pathlib import Path

import msgspec

from longplay.broker import snapshots
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec, Scenario
from longplay.schemas.odds import FORMAT, Odds
from longplay.schemas.rules import Rules
from longplay.schemas.text import from_file, one_line


def load(path: Path) -> Odds:
    remedy = "Name a file from `longplay odds fit`."
    try:
        table = msgspec.json.decode(from_file(path.read_bytes()), type=dict)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} does not hold odds: {one_line(str(error))}. {remedy}") from None
    # The version first: a later format's new keys are not mistakes.
    version = table.get("format")
    if isinstance(version, int) and version != FORMAT:
        raise UsageError(
            f"{path} has format {version}, not {FORMAT}. Upgrade Longplay, or fit the odds again."
        )
    if "weights" not in table:
        raise UsageError(f"{path} does not hold odds: it has no `weights`. {remedy}")
    return tomlfile.convert(table, Odds, str(path))


def check_output(path: Path) -> None:
    """Raises unless odds can be written there without replacing a file of another kind."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise UsageError(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.exists() and path.stat().st_size:
        try:
            load(path)
        except UsageError:
            raise UsageError(
                f"{path} exists and does not hold odds. Name another file, or delete it."
            ) from None


def save(path: Path, odds: Odds) -> None:
    snapshots.save(path, msgspec.json.format(msgspec.json.encode(odds)) + b"\n")


def for_run(path: str | None, game: GameSpec, scenario: Scenario, rules: Rules) -> Odds | None:
    """The odds at `path`, if they were fitted to this task."""
    if path is None:
        if rules.assists.abandon_below:
            raise UsageError("The rule abandon_below needs odds. Add --odds FILE, from `longplay odds fit`.")
        return None
    odds, task = load(Path(path)), f"{game.name}'s scenario {scenario.name}"
    if scenario.win is None:
        raise UsageError(f"There is nothing to win in {task}: it has only a score. Remove --odds.")
    refit = f"Fit others with `longplay odds fit --game {game.name} --scenario {scenario.name}`."
    if odds.game != game.name or scenario.name not in odds.scenarios:
        raise UsageError(f"{path} is for {odds.game} ({', '.join(odds.scenarios)}), not for {task}. {refit}")
    if odds.win != scenario.win:
        raise UsageError(f"What counts as a win in {task} has changed since {path} was fitted. {refit}")
    return odds
