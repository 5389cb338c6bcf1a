"""Telling an outside agent's retry from a new request, so that no input is played twice."""

import hashlib
import json
import math
import secrets
import time
from collections.abc import Iterable

from longplay.producers.agent.outside.player import TurnRequest
from longplay.projections.answers import KEPT_ANSWERS, Answer, Answers
from longplay.schemas.errors import UsageError

MODEL_FACING = False
_TOGETHER_SECONDS = 1  # Parallel calls come within this time of each other. A retry follows a timeout.


class RetryFinder:
    """Knows which answers have reached the agent.

    A request with a key is a retry if that key was played before. One without is a retry if it has the calls
    of a turn whose answer the agent never got, or had been waiting for when it sent the request again.
    It is also one if it has the calls and the call id of a recent turn.
    """

    def __init__(self, answers: Answers) -> None:
        self._answers = answers
        self.told_through = self._last_turn if answers.is_told else self._last_turn - 1
        self._came_at: dict[int, float] = {}  # When each recent turn's request came,
        self._told_at: dict[int, float] = {}  # and when it was answered.
        self._found_by_id: int | None = None  # The last turn whose call id came again.

    @property
    def is_all_told(self) -> bool:
        return self.told_through >= self._last_turn

    @property
    def _last_turn(self) -> int:
        return max((answer.turn for answer in self._answers.all), default=0)

    def original_of(self, request: TurnRequest, has_key: bool, came_at: float) -> int | None:
        """The turn that a request repeats, if any. Raises UsageError if its key was that of other calls."""
        calls = _canonical(request.calls)
        alike = [answer.turn for answer in self._answers.all if _calls_of(answer) == calls]
        turn = self._answers.keys.get(request.key)
        if not has_key:
            # An id counts once, since some model servers give every call the same one.
            if turn in alike and turn != self._found_by_id:
                self._found_by_id = turn
                return turn
            return next((turn for turn in reversed(alike) if self._was_unanswered(turn, came_at)), None)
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
        """Notes that a turn's answer is on its way, and with it the earlier ones that were missed."""
        self._note_retold(turn)
        self.told_through = max(self.told_through, turn)
        self._told_at.setdefault(turn, time.monotonic())

    def note_all_told(self) -> None:
        self._note_retold(math.inf)
        self.told_through = self._last_turn

    def _note_retold(self, before: float) -> None:
        """A request that is waiting already was sent with no knowledge of these answers."""
        for missed in self.untold_before(before):
            self._came_at.pop(missed.turn, None)
            self._told_at[missed.turn] = time.monotonic()

    def _was_unanswered(self, turn: int, came_at: float) -> bool:
        if turn > self.told_through:
            return True
        waiting_since = self._came_at.get(turn, -math.inf) + _TOGETHER_SECONDS
        return waiting_since <= came_at < self._told_at.get(turn, -math.inf)


def key_for(calls: Iterable[tuple[str, str]], call_id: str | None) -> str:
    """The key of a request that came with none. Only the same calls with the same id have the same one."""
    if call_id is None:
        return secrets.token_hex(8)
    return hashlib.sha256(json.dumps([call_id, _canonical(calls)]).encode()).hexdigest()[:16]


def _calls_of(answer: Answer) -> list[tuple[str, str]]:
    return _canonical((call.name, call.arguments) for call in answer.calls)


def _canonical(calls: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """The calls, without what a retry may change: the order of arguments, spacing, and 2.0 for 2."""
    return [(name, _canonical_json(arguments)) for name, arguments in calls]


def _canonical_json(text: str) -> str:
    try:
        return json.dumps(json.loads(text or "{}", parse_float=_number), sort_keys=True)
    except (ValueError, RecursionError):
        return text


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value
