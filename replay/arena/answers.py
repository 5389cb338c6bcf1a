"""Which cost belongs to which reply. The two are separate events there, and share no id."""

from typing import Any

from longplay.replay.arena.folder import dig, number, text, words
from longplay.schemas.events import Purpose
from longplay.schemas.model import Usage
from longplay.schemas.text import one_line

_BILLED: dict[str, Purpose] = {"preparation": "prepare", "compaction": "handoff", "reflection": "reflection"}
_ANSWERS: dict[str, Purpose] = {
    "preparation_reply": "prepare",
    "preparation_rejected": "prepare",
    "compaction_usage": "handoff",
    "reflection_usage": "reflection",
}


def answer_in(kind: str, event: dict[str, Any]) -> tuple[Purpose, Any] | None:
    """The purpose and the message, if this event is the answer to a request."""
    if kind == "message_end" and text(event, "message", "role") == "assistant":
        return "play", event["message"]
    if kind in _ANSWERS:
        reply = dig(event, "reply")
        return _ANSWERS[kind], event | (reply if isinstance(reply, dict) else {"content": reply})
    return None


def usage_of(message: Any) -> Usage | None:
    counts = [number(message, "usage", key) for key in ("input", "cacheRead", "cacheWrite", "output")]
    if counts[0] is None or counts[3] is None:
        return None
    return Usage(*(int(count or 0) for count in counts))


def failure_in(kind: str, message: Any) -> str:
    """Why this answer is no reply, if it is none."""
    if kind == "preparation_rejected":
        return one_line(f"The preparation's reply did not end with BEGIN. {words(message)}", 2000)
    stop = text(message, "stopReason")
    if stop not in ("error", "aborted"):
        return ""
    return one_line(f"The reply ended as {stop}. {text(message, 'errorMessage')}")


class CostMatcher:
    """Show it every event with `survey`, and then `close` it. Answers are numbered from 0.

    Within a turn, the last cost of a purpose is that of its last answer, whichever was logged first.
    Costs that are left over are of requests that failed.
    """

    def __init__(self) -> None:
        self.own: dict[int, float] = {}
        self.failed: dict[tuple[int, Purpose], list[float]] = {}  # By turn.
        self.shared_out = 0.0
        self._turn = self._answers = self._tokens = 0
        self._replies: dict[int, int] = {}  # The tokens of each.
        self._waiting: dict[Purpose, list[int]] = {}

    def survey(self, kind: str, event: dict[str, Any]) -> None:
        if kind == "turn_start":
            self._pair()
            self._turn += 1
        elif answer := answer_in(kind, event):
            tokens = used.prompt + used.output if (used := usage_of(answer[1])) else 0
            self._tokens += tokens * (kind != "preparation_rejected")
            if not failure_in(kind, answer[1]):
                self._replies[self._answers] = tokens
            self._waiting.setdefault(answer[0], []).append(self._answers)
            self._answers += 1
        elif kind == "request_cost" and (dollars := number(event, "dollars")) is not None:
            self.failed.setdefault((self._turn, _BILLED.get(text(event, "kind"), "play")), []).append(dollars)

    def _pair(self) -> None:
        for purpose, answers in self._waiting.items():
            costs = self.failed.get((self._turn, purpose), [])
            while costs and answers:
                self.own[answers.pop()] = costs.pop()
        self._waiting = {}

    def close(self, run: dict[str, Any]) -> None:
        """If no reply is lost, those without a cost share what is left of the run's, by their tokens."""
        self._pair()
        unpriced = {place: tokens for place, tokens in self._replies.items() if place not in self.own}
        total, tokens = number(run, "cost"), sum(unpriced.values())
        if total is None or not tokens or number(run, "tokens") not in (None, self._tokens):
            return
        left = total - sum(self.own.values()) - sum(map(sum, self.failed.values()))
        if left > -1e-9:
            self.shared_out = max(0.0, left)
            self.own |= {place: self.shared_out * count / tokens for place, count in unpriced.items()}
