"""Playing an environment's logged actions again, and comparing all that the log says came of them."""

import asyncio
import contextlib
import math
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from longplay.producers.backends.gym.episode import Episode, StepError
from longplay.producers.backends.gym.game import EnvironmentGame
from longplay.producers.game import Game
from longplay.producers.host.sampler import standing_of
from longplay.producers.host.tool_runner import describe
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.errors import UsageError
from longplay.schemas.game import Standing


@dataclass(frozen=True)
class _Claim:
    """What one event says of the episode after some step. None is for what it does not say."""

    event: str
    digest: str | None
    standing: Standing | None


class StepReplay:
    """The one episode of a run, gathered from its events. No restore may undo a call that had a result."""

    def __init__(self, start: events.RunStarted) -> None:
        self._start = start
        self._actions: list[events.EnvAction] = []
        self._rewards: list[float] = []
        self._claims: dict[int, list[_Claim]] = defaultdict(list)  # By step.
        self._at = 0  # The step of the environment that is open.
        self._told = 0  # The step of the last call's result.
        self._is_stopped = False
        self.problem: str | None = None  # The first way in which the log contradicts itself.
        self.compared = 0  # Steps.

    def take(self, event: Event) -> None:
        match event.data:
            case events.EnvironmentReset(digest=digest):
                self._at = 0
                self._claim(event, digest, None)
            case events.EnvironmentRestored(after=after) if not 0 <= after <= len(self._actions):
                self._complain(event, f"the episode had not reached step {after}")
            case events.EnvironmentRestored(after=after, digest=digest):
                self._at = after
                self._claim(event, digest, None)
            case events.EnvironmentStepped() as stepped:
                self._add(event, stepped)
            case events.ToolFinished() as result if result.standing or result.digest:
                self._told = self._at
                self._claim(event, result.digest or None, result.standing)
            case events.GameOpened(standing=standing):
                self._reopen(event)
                self._claim(event, None, standing)
            case events.ReaderSampled(status="ok") as sample:
                self._claim(event, None, Standing(None, True, sample.stats, sample.game_over))
            case events.GameClosed(last=Standing() as last):
                self._claim(event, None, last)
            case events.WatchdogTripped(action="end", last=Standing() as last):
                # The watchdog quotes a sample, which later steps may have overtaken.
                claims = (claim for at_step in self._claims.values() for claim in at_step)
                if not any(claim.standing and claim.standing.stats == last.stats for claim in claims):
                    self._complain(event, "no sample had these stats")

    def _claim(self, event: Event, digest: str | None, standing: Standing | None) -> None:
        claims = self._claims[self._at]
        if not (claims and digest is None and claims[-1].standing == standing):  # Samples repeat.
            claims.append(_Claim(event.id, digest, standing))

    def _add(self, event: Event, stepped: events.EnvironmentStepped) -> None:
        if stepped.after != self._at or len(stepped.actions) != len(stepped.rewards):
            self._complain(event, f"its steps do not follow step {self._at}")
            return
        start, self._at = self._at, self._at + len(stepped.actions)
        known = len(self._actions) - start
        repeated = self._actions[start : self._at], self._rewards[start : self._at]
        if repeated != (list(stepped.actions[:known]), list(stepped.rewards[:known])):
            self._complain(event, "the restored episode has other actions or rewards")
        self._actions += stepped.actions[known:]
        self._rewards += stepped.rewards[known:]
        self._claim(event, stepped.digest, None)

    def _reopen(self, event: Event) -> None:
        """Forgets the steps of a call that had no result. If it is made again, it logs them again."""
        if self._at < self._told:
            self._complain(event, f"the game came back at step {self._at}, and had reached {self._told}")
        del self._actions[self._at :], self._rewards[self._at :]
        for step in [step for step in self._claims if step > self._at]:
            del self._claims[step]

    def _complain(self, event: Event, problem: str) -> None:
        self.problem = self.problem or f"At {event.id}: {problem}."

    def unearned_reward(self) -> str | None:
        """The first stat `reward` that is not the sum of the logged rewards. It needs no environment."""
        total, summed = 0.0, 0
        for step in sorted(self._claims):
            total, summed = total + sum(self._rewards[summed:step]), step
            for claim in self._claims[step]:
                logged = claim.standing.stats.get("reward", total) if claim.standing else total
                if not math.isclose(logged, total, abs_tol=1e-6):
                    return f"At {claim.event}: reward is {logged}, and the logged rewards add up to {total}."
        return None

    async def difference(self, find_game: Callable[[str], Game]) -> str | None:
        """The first step that is not as logged. Raises UsageError if this machine cannot tell."""
        spec = self._start.game
        if not spec.seeded:
            raise UsageError(f"{spec.title} does not repeat from its seed.")
        try:
            return await asyncio.to_thread(self._replay, find_game(spec.name))
        finally:
            self._is_stopped = True

    def _replay(self, game: Game) -> str | None:
        spec = self._start.game
        if not isinstance(game, EnvironmentGame):
            raise UsageError(f"{spec.name} is not an environment on this machine.")
        here = describe(game)
        if not here.has_build_of(spec):
            remedy = "Install the run's versions, and give its options with --game-option."
            raise UsageError(f"This machine has {here.build}, and the run used {spec.build}. {remedy}")
        if changed := spec.changed_files(here):
            raise UsageError(changed)
        try:
            episode = game.episode(self._start.scenario, self._start.seed)
            # What an environment prints is no part of the report.
            with contextlib.closing(episode), contextlib.redirect_stdout(sys.stderr):
                return self._play(episode)
        except StepError as error:
            return f"The actions cannot be played again. {error}"

    def _play(self, episode: Episode) -> str | None:
        if wrong := [action for action in set(self._actions) if not episode.takes(action)]:
            return f"Step {self._actions.index(wrong[0]) + 1} cannot be played: {wrong[0]} is no action."
        for step in sorted(self._claims):
            played = slice(episode.steps, step)
            for action, logged in zip(self._actions[played], self._rewards[played], strict=True):
                if episode.over or self._is_stopped:
                    return f"The episode ends at step {episode.steps} on replay, and the log goes on."
                if (reward := episode.step(action)) != logged:
                    how = f"its reward is {reward}, and was logged as {logged}"
                    return f"Step {episode.steps} is the first that differs on replay: {how}."
            self.compared = step
            digest, standing = episode.digest(), standing_of(episode.reading())
            for claim in self._claims[step]:
                if how := _mismatch(claim, digest, standing):
                    return f"Step {step} is the first that differs on replay, at {claim.event}: {how}."
        return None


def _mismatch(claim: _Claim, digest: str, standing: Standing) -> str:
    """How an episode differs from what was claimed of it. Empty if it does not."""
    wrong = []
    if claim.standing and claim.standing != standing:
        now, logged = (one.stats | {"game_over": one.game_over} for one in (standing, claim.standing))
        wrong = [
            f"{name} is {now.get(name, 'absent')}, and was logged as {logged.get(name, 'absent')}"
            for name in sorted(now.keys() | logged.keys())
            if now.get(name) != logged.get(name)
        ]
    if claim.digest not in (None, digest):
        wrong.append("the observation has another hash")
    return "; ".join(wrong)
