"""The forks' results: those that the home has kept, and the playing of those that are missing."""

import asyncio
import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from longplay import producers
from longplay.broker.system.disk import write_whole
from longplay.consumers.credit.schema import Finish
from longplay.ops.credit.forks import Forker
from longplay.ops.run.start import PreparedRun
from longplay.replay.credit.outline import TurnStart
from longplay.schemas.base import Stats
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Score

_PLAYING_CODE = Path(producers.__file__).parent


def code_digest() -> str:
    """A hash of the code that plays forks. A shipped baseline is no part of its game's build or files."""
    digest = hashlib.sha256()
    for path in sorted(_PLAYING_CODE.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _Kept(msgspec.Struct, frozen=True):
    """A valid finish by `score`. The fork's last stats give most other scores too."""

    finish: Finish
    score: Score
    stats: Stats


@dataclasses.dataclass(frozen=True)
class KeptFinishes:
    """The valid finishes of one run's forks, each in a file. `setting` is all that the forks share."""

    folder: Path
    setting: object
    score: Score

    def get(self, start: TurnStart, repeat: int) -> Finish | None:
        try:
            kept = msgspec.json.decode(self._path(start, repeat).read_bytes(), type=_Kept)
        except (FileNotFoundError, msgspec.DecodeError):  # It is played again.
            return None
        score = kept.finish.score if kept.score == self.score else self.score.of(kept.stats)
        return None if score is None else Finish(score, kept.finish.ending)

    def put(self, start: TurnStart, repeat: int, finish: Finish, stats: Stats) -> None:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_whole(self._path(start, repeat), msgspec.json.encode(_Kept(finish, self.score, stats)))

    def _path(self, start: TurnStart, repeat: int) -> Path:
        key = msgspec.json.encode([self.setting, start.story], order="sorted")
        return self.folder / f"{start.turn}-{repeat}-{hashlib.sha256(key).hexdigest()[:24]}.json"


@dataclasses.dataclass(frozen=True)
class Finisher:
    """Has each point finished by each of `players`, a baseline's name for each repeat."""

    forker: Forker
    kept: KeptFinishes
    players: Sequence[str]
    budget_at: Callable[[TurnStart], dict[str, Any]]

    async def finish_all(
        self, starts: Sequence[TurnStart], parallel: int, show: Callable[[float, float], None]
    ) -> list[list[Finish]]:
        """The finishes of each point. After one that is not valid, the point's other repeats are left out."""
        repeats = range(len(self.players))
        found = {(start, repeat): self.kept.get(start, repeat) for start in starts for repeat in repeats}
        missing = [job for job, finish in found.items() if finish is None]
        left, failed, done = iter(missing), set[TurnStart](), 0
        preparing, prepared = asyncio.Lock(), dict[TurnStart, PreparedRun]()

        async def play(start: TurnStart, repeat: int) -> tuple[Finish, Stats]:
            async with preparing:
                if start not in prepared:
                    prepared.clear()  # Each holds a context and a save.
                    try:
                        budget = self.budget_at(start)
                        prepared[start] = await self.forker.prepare(start.turn, self.players[0], budget)
                    except UsageError as error:
                        return Finish(None, None, str(error)), {}
                fork = _played_by(prepared[start], self.players[repeat])
            return await self.forker.play(fork, self.kept.score)

        async def work() -> None:
            nonlocal done
            for start, repeat in left:
                if start not in failed:
                    finish, stats = await play(start, repeat)
                    found[start, repeat] = finish
                    if finish.score is None:
                        failed.add(start)
                    else:
                        self.kept.put(start, repeat, finish, stats)
                done += 1
                show(done, len(missing))

        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(parallel):
                    tasks.create_task(work())
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return [[finish for repeat in repeats if (finish := found[start, repeat])] for start in starts]


def _played_by(fork: PreparedRun, baseline: str) -> PreparedRun:
    return dataclasses.replace(
        fork, start=replace(fork.start, model=replace(fork.start.model, name=baseline))
    )
