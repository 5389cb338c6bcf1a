"""What happened in a finished run, as facts for the model that played it. It holds no advice."""

from msgspec import field

from longplay.projections import formatting
from longplay.projections.fold import Projection
from longplay.projections.scorecard import ScorecardFold
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.text import clip, one_line

_POINTS = 8
_FAILURES = 8
_TEXT_BYTES = 3000


class DebriefReport(Projection):
    """The result of a run, and the course of its score and its failed calls."""

    lane = "story"

    scorecard: ScorecardFold = field(default_factory=ScorecardFold)
    scores: list[tuple[int, float]] = []  # After each turn, thinned.
    every: int = 1  # A score is kept after every so many turns.
    names: dict[str, str] = {}  # Of open calls.
    failures: dict[str, tuple[int, str]] = {}  # By tool and status: how many, and the last one's words.
    plan: str = ""
    last_observation: str = ""

    def apply(self, event: Event) -> None:
        self.scorecard.apply(event)
        match event.data:
            case events.TurnEnded(turn=turn) if self.scorecard.score is not None and turn % self.every == 0:
                self.scores.append((turn, self.scorecard.score))
                if len(self.scores) > 2 * _POINTS:
                    self.every *= 2
                    self.scores = [point for point in self.scores if point[0] % self.every == 0]
            case events.ToolCalled(call_id=call_id, name=name):
                self.names[call_id] = one_line(name, 40)
            case events.ToolFinished() as result if result.call_id in self.names:
                self._take(self.names.pop(result.call_id), result)
            case events.PlanEnded() as ended:
                self.plan = clip(formatting.plan_report(ended), _TEXT_BYTES)

    def _take(self, tool: str, result: events.ToolFinished) -> None:
        if result.text and (result.ansi or tool in ("settle", "wait", "observe")):
            self.last_observation = clip(result.text, _TEXT_BYTES)
        elif tool == "follow_plan" and (sight := result.text.partition("\n\n")[2]):  # After its report.
            self.last_observation = clip(sight, _TEXT_BYTES)
        key = f"{tool} ({result.status})"
        has_room = key in self.failures or len(self.failures) < _FAILURES
        if result.status not in ("ok", "partial") and has_room:
            earlier, _ = self.failures.get(key, (0, ""))
            self.failures[key] = earlier + 1, one_line(result.text, 150)

    def report(self) -> str:
        """The result; and after a loss, how it came about."""
        card = self.scorecard.result()
        assert card
        verdict = {True: "You won.", False: "You lost.", None: "It has ended."}[card.won]
        time = f" and {card.game_seconds:.0f} game seconds" if card.game_seconds is not None else ""
        lines = [
            f"{verdict} Your score is {formatting.number(card.score)}, after {card.turns} turns{time}.",
            f"The ending: {card.ending}. {card.detail}".strip(),
        ]
        if card.won is False:
            changes = (
                f"{name} {formatting.number(first)} to {formatting.number(self.scorecard.last_stats[name])}"
                for name, first in self.scorecard.first_stats.items()
            )
            scores = (f"{turn}: {formatting.number(score)}" for turn, score in self.scores)
            if card.view != "screen":  # There, a playbook must not bring the stats into the next run.
                lines += [
                    f"From first to last: {'; '.join(changes)}.",
                    f"Score by turn: {'; '.join(scores)}.",
                ]
            lines += [f"{n} calls of {key}. The last: {text}" for key, (n, text) in self.failures.items()]
            if self.plan:
                lines.append(f"Your last plan: {self.plan}")
            if self.last_observation:
                lines.append(f"The game at the end:\n{self.last_observation}")
        return "\n".join(lines)
