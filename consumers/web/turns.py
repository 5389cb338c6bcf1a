"""What the pages are told of a run, of one of its turns, and of one request."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from longplay.consumers.web.index import NotFoundError, Page
from longplay.projections.context import as_sent
from longplay.projections.formatting import resumption
from longplay.projections.scorecard import Scorecard
from longplay.projections.series import as_placed
from longplay.projections.timeline import Timeline
from longplay.schemas import events
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request


def definition(start: events.RunStarted) -> dict[str, Any]:
    return {
        "title": start.game.title,
        "goal": start.scenario.goal,
        "score": start.scenario.score.description,
        "clock": start.game.clock,
        "game_seconds": start.rules.budget.game_seconds,
        "max_turns": start.rules.budget.max_turns,
        "memory_tools": [tool.name for tool in start.memory_tools],
    }


def shown(card: Scorecard) -> Scorecard:
    """A scorecard with its seed as text, since a browser would round a large number."""
    return card if card.seed is None else replace(card, seed=str(card.seed))


def moment(
    chronicle: Timeline, interrupted: bool = False, replaced: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The run as it stands in a chronicle. `replaced` is from `replacements`."""
    progress, card = chronicle.progress, chronicle.tally.result(interrupted)
    if card and replaced:
        card = as_placed(card, replaced)
    return {
        "card": card and shown(card),
        "resumption": card and resumption(card),
        "alive_at": chronicle.alive_at,
        "turn": chronicle.turn,
        "last_decided": None if chronicle.turn.decided else chronicle.last_decided,
        "screen": chronicle.screen,
        "memory": progress.memory,
        "trips": list(progress.trips.by_rule.values()),
        "max_cost": progress.max_cost,
    }


def after_turn(page: Page, turn: int) -> Timeline:
    chronicle, story = page.opened()
    for event in story:
        if isinstance(event.data, events.TurnStarted) and event.data.turn > turn:
            break
        chronicle.apply(event)
    return chronicle


@dataclass
class Sent:
    request: Request
    model: ModelSettings
    answer: events.ModelReplied | events.ModelFailed | None = None


def sent_in_turn(page: Page, turn: int, number: int) -> Sent:
    """One of a turn's requests, counted from 1, and its answer in full."""
    chronicle, story = page.opened()
    sent = None
    for event in story:
        if sent and isinstance(event.data, events.ModelRequested):
            break
        chronicle.apply(event)
        match event.data:
            case events.ModelRequested() as asked:
                if (chronicle.turn.number, len(chronicle.turn.exchanges)) == (turn, number):
                    sent = Sent(*as_sent(chronicle.context, chronicle.progress.run, asked))
            case events.ModelReplied() | events.ModelFailed() as answer if sent:
                sent.answer = answer
    if sent is None:
        raise NotFoundError(f"Turn {turn} has no request {number}.")
    return sent


def without_images(body: Any, images: Mapping[str, bytes]) -> Any:
    """A request's body with `[image SHA256]` in the place of each image's base64."""
    names = {base64.b64encode(data).decode(): f"[image {name}]" for name, data in images.items()}

    def slim(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: slim(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [slim(item) for item in value]
        if isinstance(value, str):
            prefix, comma, data = value.rpartition(",")
            return prefix + comma + names.get(data, data)
        return value

    return slim(body)
