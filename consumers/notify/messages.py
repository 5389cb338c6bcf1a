"""The words of each notification."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from longplay.projections.agent_formatting import confined
from longplay.projections.formatting import cost, counted, number, player, resumption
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
    """A file that goes with a message."""

    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Message:
    """One notification. The most important lines come first, as a service may cut the rest."""

    title: str
    lines: Sequence[str]
    tone: Tone = "info"
    attachment: Attachment | None = None


TEST = Message("Longplay: a test", ["Recaps, alerts and status will arrive here."])
BROKER_BACK = Message("Longplay: the broker answers again", ["What was missed follows."], "success")


def broker_gone(problem: str) -> Message:
    return Message("Longplay: the broker does not answer", [one_line(problem)], "failure")


def about(event: Event, run: NotificationState) -> Message:
    """The alert for an event that is worth a message, other than the ending."""
    card = _card(run)
    when = time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(event.at / 1000))
    lines = [f"{_player(card)}, turn {run.turn}, at {when}."]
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


def recap(run: NotificationState, odds: Sequence[float] = (), milestones: Sequence[str] = ()) -> Message:
    """The account of a run that has finished, or else was killed.

    `odds` are the first, lowest and last, and `milestones` are the lines on those.
    """
    card = _card(run, killed=True)
    lines = [setting(card), f"Ending: {card.ending} ({card.outcome}). {one_line(card.detail, 300)}".strip()]
    if card.outcome in ("stopped", "infrastructure"):
        lines.append(f"It does not count in reports. {resumption(card).advice}")
    if odds:
        lines.append("Win probability: first {:.0%}, lowest {:.0%}, last {:.0%}".format(*odds))
    lines += [*_figures(run, card), *milestones]
    lines += _incidents(card) + _thoughts(run)
    title = f"{card.run} finished: {card.ending}" if run.scorecard.finished else f"{card.run} was killed"
    title += {True: ", won", False: ", lost", None: ""}[card.won]
    return Message(f"{title}, score {number(card.score)}", lines, _TONES.get(card.outcome, "warning"))


def status(run: NotificationState) -> Message:
    """How one live run stands."""
    card = _card(run)
    trips = list(run.scorecard.trips.by_rule.values())[:3]
    trouble = [f"Watchdog {one_line(trip.rule, 40)}: {one_line(trip.reason, 150)}" for trip in trips]
    if run.scorecard.real_time.in_outage:
        trouble.append("Waiting for the model's provider.")
    lines = [setting(card), *trouble, *_figures(run, card), *_incidents(card), *_thoughts(run)]
    title = f"{card.run} status: turn {run.turn}, score {number(card.score)}"
    return Message(title, lines, "warning" if trouble else "info")


def digest(runs: Sequence[NotificationState]) -> Message:
    """The status of many runs. Those in trouble come first."""
    troubled = [run for run in runs if _troubles(run)]
    lines = []
    for run in [*troubled, *(run for run in runs if not _troubles(run))][:_MOST_LISTED]:
        card = _card(run)
        facts = [f"turn {run.turn}", f"score {number(card.score)}", *_troubles(run)]
        lines.append(one_line(f"{card.run}: {', '.join(facts)}", 130))
    if len(runs) > _MOST_LISTED:
        lines.append(f"And {len(runs) - _MOST_LISTED} more.")
    return Message(f"Longplay status: {len(runs)} runs are playing", lines, "warning" if troubled else "info")


def _troubles(run: NotificationState) -> list[str]:
    """The names of its tripped watchdogs, and of an outage."""
    names = list(run.scorecard.trips.by_rule)
    if run.scorecard.real_time.in_outage:
        names.append("outage")
    return names


def _card(run: NotificationState, killed: bool = False) -> Scorecard:
    card = run.scorecard.result(killed)
    assert card, "The run has not started."
    return card


def _player(card: Scorecard) -> str:
    how = f" ({confined(card.agent.confinement)})" if card.agent else ""
    return f"{player(one_line(card.model, 80))}{how} in {one_line(card.game, 40)}"


def setting(card: Scorecard) -> str:
    """Who plays what."""
    text = f"{_player(card)}, scenario {one_line(card.scenario, 40)}"
    if card.seeded and card.seed is not None:
        text += one_line(f", seed {card.seed}", 40)
    if card.series:
        text += f", series {one_line(card.series.series, 60)}, episode {card.series.episode}"
    return text


def _figures(run: NotificationState, card: Scorecard) -> list[str]:
    score = f"Score: {number(card.score)}"
    if run.scores:
        score += " (first {}, lowest {}, highest {})".format(*map(number, run.scores))
    times = f"Time: {_duration(card.real_seconds)} real"
    if card.game_seconds is not None:
        times += f", {_duration(card.game_seconds)} in the game"
        if budget := run.scorecard.run.rules.budget.game_seconds:
            times += f", of {_duration(budget)}"
    results = ", ".join(f"{count} {status}" for status, count in card.tool_results.items())
    turns = f"Turns: {card.turns}, with {counted(card.tool_calls, 'tool call')} ({results or 'none'})"
    lines = [score, times, turns]
    if card.requests is None:
        lines.append("Cost: unknown, since the agent's requests were not seen")
    elif card.is_model:
        share = "unknown" if card.cache_share is None else f"{card.cache_share:.0%}"
        lines.append(f"Cost: {cost(card)}, cache share {share}")
    return lines


def _incidents(card: Scorecard) -> list[str]:
    counts = {
        "watchdog trips": card.watchdog_trips,
        "failed requests": card.failed_requests,
        "seconds of outage": round(card.outage_seconds or 0),
        "resumes": card.resumes,
        "restarts of the agent": card.agent.restarts if card.agent else 0,
        "rollbacks": card.rollbacks,
        "decisions by the fallback": card.turns - card.decisions.get(card.model, 0),
    }
    found = ", ".join(f"{name} {count}" for name, count in counts.items() if count)
    return [f"Incidents: {found}"] if found else []


def _thoughts(run: NotificationState) -> list[str]:
    memory = run.memory
    texts = {
        "Goal": memory.short_goal or memory.long_goal,
        "Plan": "; ".join(step.text for step in memory.plan if not step.done),
        "Last said": run.words,
        "Last note": run.activity.notes[-1].text if run.activity.notes else "",
    }
    return [f"{label}: {one_line(text, 200)}" for label, text in texts.items() if text.strip()]


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
