"""What the player did in each stretch of a run."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

from longplay.consumers.credit.schema import Play
from longplay.projections import formatting
from longplay.replay.credit.outline import Outline
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.game import ToolSpec
from longplay.schemas.text import one_line

_MOST_KINDS = 500  # Of tools, and of one tool's arguments, that a stretch keeps count of.
_MOST_NAMED = 5
_EFFECTS = ("acts", "waits", "reads", "remembers")  # In the order in which tools are named.


class _Tally:
    """The calls of one stretch."""

    def __init__(self) -> None:
        self.tools: Counter[str] = Counter()
        self.actions: Counter[str] = Counter()  # By their arguments.
        self.failed = 0
        self.said = ""
        self._weight = (0.0, 0)  # Of those words.

    def count(self, call: events.ToolCalled, tool: ToolSpec | None, words: str, change: float) -> None:
        """Counts a call. The words that are kept are the longest of the turns that changed the score most."""
        _count(self.tools, one_line(call.name, 40))
        if tool and tool.effect == "acts":
            _count(self.actions, one_line(formatting.arguments(call.arguments), 40))
            if words and (abs(change), len(words)) > self._weight:
                self.said, self._weight = one_line(words, 240), (abs(change), len(words))

    def play(self, effects: dict[str, str]) -> Play:
        """A lone tool of action, such as one that types lines, says little, so its arguments are named."""
        names = sorted(self.tools, key=lambda n: (_EFFECTS.index(effects.get(n, "reads")), -self.tools[n]))
        parts = [_times(name, self.tools[name]) for name in names]
        if [effects.get(name) for name in names].count("acts") == 1 and any(self.actions):
            usual = [_times(text or '""', count) for text, count in self.actions.most_common()]
            parts[0] += f" ({_listed(usual, '; ')})"
        did = _listed(parts, ", ") or "no call"
        failed = f"; {self.failed} failed" if self.failed else ""
        return Play({name: self.tools[name] for name in names}, self.failed, did + failed, self.said)


def _count(counter: Counter[str], key: str) -> None:
    if key in counter or len(counter) < _MOST_KINDS:
        counter[key] += 1


def _times(text: str, count: int) -> str:
    return text if count == 1 else f"{text} \N{MULTIPLICATION SIGN}{count}"


def _listed(parts: list[str], separator: str) -> str:
    return separator.join(parts if len(parts) <= _MOST_NAMED else [*parts[:_MOST_NAMED], "…"])


class Plays:
    """The fold that sums up the stretches which begin with these turns. It reads as far as `outline` did."""

    lane = "story"

    def __init__(self, outline: Outline, first_turns: Sequence[int]) -> None:
        self._outline, self._first_turns = outline, first_turns
        self._tallies = [_Tally() for _ in first_turns]
        self._tools: dict[str, ToolSpec] = {}
        self._open: dict[str, events.ToolCalled] = {}
        self._words = ""  # Those of the reply whose calls are being made.
        self._has_ended = False

    def apply(self, event: Event) -> None:
        if self._has_ended:
            return
        self._has_ended = event.id == self._outline.last_event
        match event.data:
            case events.RunStarted() as start:
                self._tools = {tool.name: tool for tool in (*start.game.tools, *start.memory_tools)}
            case events.ModelReplied(purpose="play", kept=True) if not self._outline.scorecard.is_outside:
                self._words = event.data.reply.text
            case events.AgentCalled(reason=reason):
                self._words = reason
            case events.ToolCalled(by="model" | "executor") as call:
                if call.call_id not in self._outline.undone.calls:
                    self._open[call.call_id] = call
            case events.ToolFinished() as result if result.call_id in self._open:
                call = self._open.pop(result.call_id)
                tally = self._tallies[max(0, bisect_right(self._first_turns, call.turn) - 1)]
                tally.count(call, self._tools.get(call.name), self._words, self._change(call.turn))
                if result.status in ("refused", "invalid", "failed"):
                    tally.failed += 1

    def _change(self, turn: int) -> float:
        """What the score did in a turn, or 0 if that is unknown."""
        starts = self._outline.starts
        after = max(1, bisect_right(starts, turn, key=lambda start: start.turn))
        began = starts[after - 1].score
        ended = starts[after].score if after < len(starts) else self._outline.scorecard.score
        return 0 if began is None or ended is None else ended - began

    def result(self) -> list[Play]:
        effects = {name: str(tool.effect) for name, tool in self._tools.items()}
        return [tally.play(effects) for tally in self._tallies]
