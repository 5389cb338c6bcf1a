"""Telling an outside agent's retry from a new request, so that no input is played twice."""

import math
import time

from longplay.producers.agent.outside.player import TurnRequest
from longplay.projections.answers import KEPT_ANSWERS, Answer, Answers
from longplay.schemas.errors import UsageError

MODEL_FACING = False
_TOGETHER_SECONDS = 1  # Parallel calls come within this time of each other. A retry follows a timeout.


class RetryFinder:
    """Knows which answers have reached the agent.

    A request with a key is a retry if that key was played before. One without is a retry if it has the calls
    of a turn whose answer the agent never got, or had been waiting for when it sent the request again.
    """

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self.told_through = self._last_turn if answers.is_told else self._last_turn - 1
        self._came_at: dict[int, float] = {}  # When each recent turn's request came,
        self._told_at: dict[int, float] = {}  # and when it was answered.

    @property
    def is_all_told(self) -> bool:
        return self.told_through >= self._last_turn

    @property
    def _last_turn(self) -> int:
        return max((answer.turn for answer in self._answers.all), default=0)

    def original_of(self, request: TurnRequest, has_key: bool, came_at: float) -> int | None:
        """The turn that a request repeats, if any. Raises UsageError if its key was that of other calls."""
        alike = [answer.turn for answer in self._answers.all if _has_calls_of(answer, request)]
        if not has_key:
            return next((turn for turn in reversed(alike) if self._was_unanswered(turn, came_at)), None)
        turn = self._answers.keys.get(request.key)
        if turn not in alike and any(answer.turn == turn for answer in self._answers.all):
            raise UsageError(
                f"The key {request.key!r} was that of other calls, in turn {turn}. Use a new one."
            )
        return turn

    def untold_before(self, turn: float) -> list[Answer]:
        return [answer for answer in self._answers.all if self.told_through < answer.turn < turn]

    def note_begun(self, turn: int, came_at: float) -> None:
        self._came_at[turn] = came_at
        for times in (self._came_at, self._told_at):
            times.pop(turn - KEPT_ANSWERS - 1, None)

    def note_told(self, turn: int) -> None:
        self.told_through = max(self.told_through, turn)
        self._told_at.setdefault(turn, time.monotonic())

    def note_all_told(self) -> None:
        self.told_through = self._last_turn

    def _was_unanswered(self, turn: int, came_at: float) -> bool:
        if turn > self.told_through:
            return True
        waiting_since = self._came_at.get(turn, -math.inf) + _TOGETHER_SECONDS
        return waiting_since <= came_at < self._told_at.get(turn, -math.inf)


def _has_calls_of(answer: Answer, request: TurnRequest) -> bool:
    return [(call.name, call.arguments) for call in answer.calls] == list(request.calls)
