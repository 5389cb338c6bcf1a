"""The model's answers in a CrusaderArena log, and which cost belongs to which."""

from typing import Any

from longplay.producers.models.lenient_json import dig
from longplay.replay.arena.folder import number, text, words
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
    """An answer's tokens, if its input and output are known."""
    counts = [number(message, "usage", key) for key in ("input", "cacheRead", "cacheWrite", "output")]
    if counts[0] is None or counts[3] is None:
        return None
    return Usage(*(int(count or 0) for count in counts))


def failure_in(kind: str, message: Any) -> str:
    """Why an answer is a failure, or an empty text if it is a reply."""
    if kind == "preparation_rejected":
        return one_line(f"The preparation's reply did not end with BEGIN. {words(message)}", 2000)
    stop = text(message, "stopReason")
    if stop not in ("error", "aborted"):
        return ""
    return one_line(f"The reply ended as {stop}. {text(message, 'errorMessage')}")


class CostMatcher:
    """Pairs costs with answers, which are separate events there and share no id.

    Show it every event with `survey`, and then `close` it. Within a turn, the last cost of a purpose is that
    of its last answer, whichever was logged first. Costs that are left over are of requests that failed.
    """

    def __init__(self) -> None:
        self.of_answer: dict[int, float] = {}  # By its number, from 0.
        self.unmatched: dict[tuple[int, Purpose], list[float]] = {}  # By turn and purpose.
        self.shared_out = 0.0
        self._turn = self._answers = self._tokens = 0
        self._replies: dict[int, int] = {}  # The tokens of each.
        self._waiting: dict[Purpose, list[int]] = {}

    def survey(self, kind: str, event: dict[str, Any]) -> None:
        if kind == "turn_start":
            self._pair()
            self._turn += 1
        elif answer := answer_in(kind, event):
            purpose, message = answer
            used = usage_of(message)
            tokens = used.prompt + used.output if used else 0
            if kind != "preparation_rejected":  # Their total leaves these out.
                self._tokens += tokens
            if not failure_in(kind, message):
                self._replies[self._answers] = tokens
            self._waiting.setdefault(purpose, []).append(self._answers)
            self._answers += 1
        elif kind == "request_cost":
            dollars = number(event, "dollars")
            purpose = _BILLED.get(text(event, "kind"), "play")
            if dollars is not None:
                self.unmatched.setdefault((self._turn, purpose), []).append(dollars)

    def _pair(self) -> None:
        for purpose, answers in self._waiting.items():
            costs = self.unmatched.get((self._turn, purpose), [])
            while costs and answers:
                self.of_answer[answers.pop()] = costs.pop()
        self._waiting = {}

    def close(self, run: dict[str, Any]) -> None:
        """Ends the survey. If no reply is lost, those with no cost share the rest of the run's by tokens."""
        self._pair()
        unpriced = {at: tokens for at, tokens in self._replies.items() if at not in self.of_answer}
        total, tokens = number(run, "cost"), sum(unpriced.values())
        if total is None or not tokens or number(run, "tokens") not in (None, self._tokens):
            return
        left = total - sum(self.of_answer.values()) - sum(map(sum, self.unmatched.values()))
        if left > -1e-9:
            self.shared_out = max(0.0, left)
            self.of_answer |= {at: self.shared_out * count / tokens for at, count in unpriced.items()}
