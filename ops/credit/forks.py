"""Preparing one fork of a run for a baseline, and playing it in a scratch home."""

import asyncio
import dataclasses
import secrets
import shutil
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from longplay.broker.follower import UNHURRIED
from longplay.broker.log import Log
from longplay.broker.source import LoggedRun
from longplay.consumers.credit.schema import Finish
from longplay.consumers.report.scoring import Scoring
from longplay.ops.config.home import Home
from longplay.ops.config.launch import LaunchConfig
from longplay.ops.process.folder import in_folder
from longplay.ops.process.supervisor import Supervisor
from longplay.ops.run.fork import prepare_fork
from longplay.ops.run.sources import Sources
from longplay.ops.run.start import PreparedRun
from longplay.producers.role_follower import RoleFollower
from longplay.projections.milestones import Achievements
from longplay.projections.scorecard import ScorecardFold
from longplay.replay.archive import announce_removal
from longplay.replay.credit.outline import rescored
from longplay.schemas.base import Stats
from longplay.schemas.envelope import Event
from longplay.schemas.events import PlayerState, RunArchived, RunForked
from longplay.schemas.game import Score

_IDLE = "baseline:idle"
# A fork is played for its score alone. None of these rules changes its game.
_ONLY_THE_SCORE = {
    "footage": False,
    "checkpoint_seconds": 0,
    "max_cost": None,
    "interview": False,
    "playbook_chars": 0,
    "research": False,
}


@dataclasses.dataclass(frozen=True)
class Forker:
    """Makes forks in `scratch` of the run that `owner` finds by `reference`, its id or its file."""

    owner: Home
    scratch: Home
    log: Log  # The scratch home's.
    run: str
    reference: str
    launch: LaunchConfig
    by_single_steps: bool = False  # An idle environment makes one step a turn, and not its usual hundred.

    async def prepare(self, turn: int, baseline: str, budget: dict[str, Any]) -> PreparedRun:
        """A fork at that turn. It takes nothing of the parent's player, so no model or command is run."""
        self.launch.save(self.scratch.run_folder(self.run))  # The fork's game is then the one of `launch`.
        flags = {"model": baseline, "host": "local", "rules": _ONLY_THE_SCORE | budget}
        where = self.owner.url, self.owner.folder, self.reference
        fork = await in_folder(self.launch.folder, _prepare, self.scratch, self.log, *where, turn, flags)
        if self.by_single_steps and baseline == _IDLE:
            *saved, forked = fork.inherited
            assert isinstance(forked, RunForked)
            paced = replace(forked, baseline=PlayerState(_IDLE, turn - 1, '{"times": 1}'))
            return dataclasses.replace(fork, inherited=[*saved, paced])
        return fork

    async def play(self, prepared: PreparedRun, score: Score) -> tuple[Finish, Stats]:
        """Plays a fork to its end, and removes it. Returns its finish by `score`, and its last stats."""
        log, run = self.log, f"credit-{secrets.token_hex(4)}"
        async with log.presence.announce(run, "supervisor"):
            writer = await log.claim(run, "supervisor")
            prepared.launch.save(self.scratch.run_folder(run))
            for blob in prepared.blobs:
                await log.blobs.put(run, blob)
            for body in (prepared.start, *prepared.inherited):
                await writer.append(body)
            async with RoleFollower(log, run, ScorecardFold, UNHURRIED).following() as follower:
                supervisor = Supervisor(self.scratch, writer, follower, asyncio.Event())
                await supervisor.supervise(["host", "agent", "watchdog"])
        judged = await LoggedRun(log, run).fold(_Judged(Scoring(score)))
        await self._remove(run)
        return judged.result()

    async def _remove(self, run: str) -> None:
        """Frees a fork's space. Without the note, the store's checker would report its events as lost."""
        await announce_removal(self.log, RunArchived(run, "", await self.log.last_seq()))
        await self.log.remove(run)
        for folder in (self.scratch.run_folder(run), self.scratch.derived / "stories" / run):
            shutil.rmtree(folder, ignore_errors=True)  # What is left goes with the scratch home.


class _Judged:
    """The fold of a fork's result. It keeps the highest value of every stat, for other scores to use."""

    lane = "story"

    def __init__(self, scoring: Scoring) -> None:
        self._scoring, self._scorecard = scoring, ScorecardFold(achievements=Achievements(watched=None))

    def apply(self, event: Event) -> None:
        self._scorecard.apply(rescored(event, self._scoring))

    def result(self) -> tuple[Finish, Stats]:
        card = self._scorecard.result(interrupted=True)
        assert card
        finish = Finish(card.score if card.valid else None, card.ending, " ".join(card.invalid_reasons))
        return finish, self._scorecard.achievements.with_highest(card.stats)


async def _prepare(
    scratch: Home, log: Log, url: str | None, folder: Path, reference: str, turn: int, flags: dict[str, Any]
) -> PreparedRun:
    async with Sources(url, folder) as known:
        return await prepare_fork(scratch, log, await known.find(reference), turn, flags)
