"""What a home keeps of a run's agent program: the command that its user gave, and the program's folder.

A log can come from anybody, so only a command that is kept here is ever started.
"""

import itertools
from pathlib import Path

import msgspec
from msgspec.structs import replace

from longplay.broker.system.disk import write_whole
from longplay.ops.config.home import AGENT_MARK, Home
from longplay.schemas.errors import UsageError
from longplay.schemas.events import RunStarted

_FILE = ".agent.json"  # In the run's folder.


class ProgramRecord(msgspec.Struct, frozen=True):
    """How this home starts a run's agent program."""

    name: str  # `agent:COMMAND`.
    origin: str  # The folder that the command's paths count from.
    folder: str  # The name of its own folder among the home's `agents`.

    def make_folder(self, home: Home) -> Path:
        """Its own folder, with `work` in it. Both are made if they are missing."""
        folder = home.agents / self.folder
        home.agents.mkdir(exist_ok=True, mode=0o700)
        folder.mkdir(exist_ok=True, mode=0o700)
        (folder / AGENT_MARK).touch()
        (folder / "work").mkdir(exist_ok=True)
        return folder

    def save(self, home: Home, run: str) -> None:
        try:
            self.make_folder(home)
        except OSError as error:
            raise UsageError(
                f"Cannot make the agent's folder {error.filename}: {error.strerror}. Use another home."
            ) from None
        write_whole(home.run_folder(run) / _FILE, msgspec.json.encode(self))


def new(home: Home, run: str, start: RunStarted, origin: Path) -> ProgramRecord:
    """The record for a run that is new to this home, with a folder that nothing else has had."""
    names = itertools.chain([run], (f"{run}.{number}" for number in itertools.count(2)))
    name = next(name for name in names if not (home.agents / name).exists())
    return ProgramRecord(start.model.name, str(origin.absolute()), name)


def continued(home: Home, run: str, start: RunStarted, origin: Path) -> ProgramRecord:
    """The record for a run whose command the user has given again. It keeps any folder that it has here."""
    if not (home.run_folder(run) / _FILE).exists():
        return new(home, run, start, origin)
    return replace(saved(home, run, start), origin=str(origin.absolute()))


def saved(home: Home, run: str, start: RunStarted) -> ProgramRecord:
    """What was kept for a run. Raises UsageError unless this home's user gave the command in its log."""
    path = home.run_folder(run) / _FILE
    fork = f"`longplay fork {run} --turn N --game {start.game.name} --model 'agent:COMMAND'`"
    try:
        record = msgspec.json.decode(path.read_bytes(), type=ProgramRecord)
    except FileNotFoundError:
        record = None
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is damaged ({error}). Play on with {fork}.") from None
    if record is None or record.name != start.model.name:
        raise UsageError(
            f"The agent of run {run} was not started from this home, and Longplay runs no command that only "
            f"a log names. Resume it in its own home, or give the command yourself: {fork}."
        )
    return record
