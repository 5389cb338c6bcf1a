"""The words of each message."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from longplay.projections.formatting import cost, counted, number, resumption
from longplay.projections.notification_state import FLAP_MINUTES, NotificationState
from longplay.projections.scorecard import Scorecard
from longplay.schemas import events
from longplay.schemas.envelope import Event
from longplay.schemas.text import one_line

Tone = Literal["info", "success", "warning", "failure"]

_TONES: dict[str | None, Tone] = {"completed": "success", "infrastructure": "failure"}
_ACTIONS = {
    "alert": "Play goes on.",
    "hold": "No model is called until it clears.",
    "restart": "The game is started again.",
    "end": "The run ends.",
}
_MOST_LISTED = 12


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Message:
    """The most important lines come first, as a service may cut the rest."""

    title: str
    lines: Sequence[str]
    tone: Tone = "info"
    attachment: Attachment | None = None


TEST = Message("Longplay: a test", ["Recaps, alerts and status will arrive here."])


def about(event: Event, run: NotificationState) -> Message:
    """For an event that the briefing finds worth a message, other than the ending."""
    card = card_of(run)
    lines = [f"{_player(card)}, turn {run.turn}, at {_when(event.at)}."]
    if run.worth == "a last message":
        lines.append(f"This keeps happening, so it is not told again for up to {FLAP_MINUTES} minutes.")
    match event.data:
        case events.WatchdogTripped(rule=rule, action=action, reason=reason):
            tone: Tone = "failure" if action == "end" else "warning"
            lines.insert(0, f"{one_line(reason, 400)} {_ACTIONS[action]}")
            return Message(f"{card.run}: the watchdog {one_line(rule, 40)} tripped", lines, tone)
        case events.WatchdogCleared(rule=rule):
            return Message(f"{card.run}: the watchdog {one_line(rule, 40)} cleared", lines, "success")
        case events.OutageBegan(reason=reason):
            lines.insert(0, f"{one_line(reason, 400)} The run waits, with the game paused.")
            return Message(f"{card.run}: an outage of the model's provider", lines, "warning")
        case events.OutageEnded():
            return Message(f"{card.run}: the outage is over", lines, "success")
    return Message(f"{card.run} was resumed after it had been killed", lines)


def recap(run: NotificationState, odds: Sequence[float] = ()) -> Message:
    """A run that has not finished was killed. `odds` has the first, the lowest and the last estimate."""
    card = card_of(run, killed=True)
    lines = [_setting(card), f"Ending: {card.ending} ({card.outcome}). {one_line(card.detail, 300)}".strip()]
    if card.outcome in ("stopped", "infrastructure"):
        lines.append(f"It does not count in reports. {resumption(card).advice}")
    if odds:
        lines.append("Win probability: first {:.0%}, lowest {:.0%}, last {:.0%}".format(*odds))
    lines += _figures(run, card)
    lines += _incidents(card) + _thoughts(run)
    title = f"{card.run} finished: {card.ending}" if run.scorecard.finished else f"{card.run} was killed"
    title += {True: ", won", False: ", lost", None: ""}[card.won]
    return Message(f"{title}, score {number(card.score)}", lines, _TONES.get(card.outcome, "warning"))


def status(run: NotificationState) -> Message:
    card = card_of(run)
    trouble = [
        f"Watchdog {one_line(t.rule, 40)}: {one_line(t.reason, 150)}"
        for t in run.scorecard.trips.by_rule.values()
    ][:3]
    trouble += ["Waiting for the model's provider."] * run.scorecard.real_time.in_outage
    lines = [_setting(card), *trouble, *_figures(run, card), *_incidents(card), *_thoughts(run)]
    title = f"{card.run} status: turn {run.turn}, score {number(card.score)}"
    return Message(title, lines, "warning" if trouble else "info")


def digest(runs: Sequence[NotificationState]) -> Message:
    """The status of many runs. Those in trouble come first."""
    lines = []
    for run in sorted(
        runs, key=lambda run: not (run.scorecard.trips.by_rule or run.scorecard.real_time.in_outage)
    )[:_MOST_LISTED]:
        card = card_of(run)
        trouble = "".join(
            f", {name}"
            for name in [*run.scorecard.trips.by_rule, *["outage"] * run.scorecard.real_time.in_outage]
        )
        lines.append(one_line(f"{card.run}: turn {run.turn}, score {number(card.score)}{trouble}", 130))
    if len(runs) > _MOST_LISTED:
        lines.append(f"And {len(runs) - _MOST_LISTED} more.")
    troubled = any(run.scorecard.trips.by_rule or run.scorecard.real_time.in_outage for run in runs)
    return Message(f"Longplay status: {len(runs)} runs are playing", lines, "warning" if troubled else "info")


def broker(problem: str | None) -> Message:
    if problem is None:
        return Message("Longplay: the broker answers again", ["What was missed follows."], "success")
    return Message("Longplay: the broker does not answer", [one_line(problem)], "failure")


def card_of(run: NotificationState, killed: bool = False) -> Scorecard:
    card = run.scorecard.result(killed)
    assert card, "The run has not started."
    return card


def _player(card: Scorecard) -> str:
    model = one_line(card.model, 80) + " (not a model)" * (not card.is_model)
    return f"{model} in {one_line(card.game, 40)}"


def _setting(card: Scorecard) -> str:
    seed = one_line(f", seed {card.seed}", 40) * (card.seeded and card.seed is not None)
    place = card.series
    series = f", series {one_line(place.series, 60)}, episode {place.episode}" if place else ""
    return f"{_player(card)}, scenario {one_line(card.scenario, 40)}{seed}{series}"


def _figures(run: NotificationState, card: Scorecard) -> list[str]:
    course = " (first {}, lowest {}, highest {})".format(*map(number, run.scores)) if run.scores else ""
    clock, budget = card.game_seconds, run.scorecard.run.rules.budget.game_seconds
    played = "" if clock is None else f", {_duration(clock)} in the game"
    results = ", ".join(f"{count} {status}" for status, count in card.tool_results.items())
    lines = [
        f"Score: {number(card.score)}{course}",
        f"Time: {_duration(card.real_seconds)} real{played}"
        + (f", of {_duration(budget)}" if played and budget else ""),
        f"Turns: {card.turns}, with {counted(card.tool_calls, 'tool call')} ({results or 'none'})",
    ]
    if card.is_model:
        share = "unknown" if card.cache_share is None else f"{card.cache_share:.0%}"
        lines.append(f"Cost: {cost(card)}, cache share {share}")
    return lines


def _incidents(card: Scorecard) -> list[str]:
    counts = {
        "watchdog trips": card.watchdog_trips,
        "failed requests": card.failed_requests,
        "seconds of outage": round(card.outage_seconds),
        "resumes": card.resumes,
        "rollbacks": card.rollbacks,
        "decisions by the fallback": card.turns - card.decisions.get(card.model, 0),
    }
    found = ", ".join(f"{name} {count}" for name, count in counts.items() if count)
    return [f"Incidents: {found}"] * bool(found)


def _thoughts(run: NotificationState) -> list[str]:
    memory = run.memory
    texts = {
        "Goal": memory.short_goal or memory.long_goal,
        "Plan": "; ".join(step.text for step in memory.plan if not step.done),
        "Last said": run.words,
    }
    return [f"{label}: {one_line(text, 200)}" for label, text in texts.items() if text.strip()]


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _when(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(at / 1000))
