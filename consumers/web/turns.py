"""What the dashboard's pages are told of a run, of one of its turns, and of one request."""

import base64
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace
from rich.style import Style

from longplay.consumers.video import ansi
from longplay.consumers.web.index import NotFoundError, Page, RunIndex
from longplay.projections import agent_formatting
from longplay.projections.context import as_sent
from longplay.projections.formatting import resumption
from longplay.projections.metered import MeteredBodies
from longplay.projections.scorecard import Scorecard
from longplay.projections.series import as_placed
from longplay.projections.timeline import Answer, LastView, Timeline
from longplay.schemas import events
from longplay.schemas.base import Picture
from longplay.schemas.model import ModelSettings
from longplay.schemas.request import Request

_THEME = ansi.theme(
    background="0a0c0e",
    foreground="c9d1d9",
    normal="1b1f24 f47067 57c773 e3b341 539bf5 c58af9 39c5cf c9d1d9",
    bright="768390 ff938a 7ee787 f8e3a1 79c0ff e2c5ff 76e3ea ffffff",
)


def definition(start: events.RunStarted) -> dict[str, Any]:
    """The parts of a run's start that its page shows."""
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


def listed(card: Scorecard) -> Scorecard:
    """A scorecard for the list of all runs, which shows no milestones."""
    return replace(shown(card), milestones=[])


def moment(
    timeline: Timeline, interrupted: bool = False, replaced: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """The run as it stands in a timeline. `replaced` is from `replacements`."""
    agent, card = timeline.agent, timeline.scorecard.result(interrupted)
    if card and replaced:
        card = as_placed(card, replaced)
    return {
        "card": shown(card) if card else None,
        "resumption": resumption(card) if card else None,
        "alive_at": timeline.alive_at,
        "turn": timeline.turn,
        "last_decided": None if timeline.turn.decided else timeline.last_decided,
        "screen": _screen(timeline.screen) if timeline.screen else None,
        "memory": agent.memory,
        "trips": list(agent.trips.by_rule.values()),
        "max_cost": agent.max_cost,
        "agent": agent_formatting.facts(card.agent) if card and card.agent else None,
        "notes": timeline.activity.notes,
        "note_count": timeline.activity.note_count,
    }


@functools.lru_cache(16)  # A live run's page is told of the same screen several times a second.
def _screen(view: LastView) -> dict[str, Any]:
    """The last sight of the game. A terminal's text comes in parts with their CSS, and never as markup."""
    parts = [(text, _css(style)) for text, style in ansi.styled_parts(view.ansi)]
    return {"turn": view.turn, "picture": view.picture, "terminal": parts}


def _css(style: Style) -> str:
    if style.reverse:  # Rich would not swap the terminal's own colours.
        front, back = ansi.colours(style, _THEME)
        style += Style(color=front.hex, bgcolor=back.hex, reverse=False)
    return style.get_html_style(_THEME)


def after_turn(page: Page, turn: int) -> Timeline:
    """The run as it stood after a turn of this page."""
    timeline, story = page.opened()
    for event in story:
        if isinstance(event.data, events.TurnStarted) and event.data.turn > turn:
            break
        timeline.apply(event)
    return timeline


async def with_late_answers(index: RunIndex, turn: int) -> Timeline:
    """The run after a turn, with the answers to that turn's requests that came later."""
    timeline = after_turn(await index.page_of(turn), turn)
    for exchange in timeline.turn.exchanges:
        if answer := await index.late_answer(exchange.id):
            exchange.take(answer)
    return timeline


@dataclass
class Sent:
    """A request as it was sent, with its answer."""

    request: Request
    model: ModelSettings
    answer: Answer | None = None


def sent_in_turn(page: Page, turn: int, number: int) -> Sent:
    """One of a turn's requests, counted from 1, and its answer in full."""
    timeline, story = page.opened()
    sent = None
    for event in story:
        if sent and isinstance(event.data, events.ModelRequested):
            break
        timeline.apply(event)
        match event.data:
            case events.ModelRequested() as asked:
                if (timeline.turn.number, len(timeline.turn.exchanges)) == (turn, number):
                    sent = Sent(*as_sent(timeline.context, timeline.agent.run, asked))
            case events.ModelReplied() | events.ModelFailed() as answer if sent:
                sent.answer = answer
    if sent is None:
        raise NotFoundError(f"Turn {turn} has no request {number}.")
    return sent


@dataclass
class Rebuilt:
    """The JSON of a request, with the bytes of the files in it and its pictures, both by hash."""

    body: dict[str, Any]
    files: dict[str, bytes]
    pictures: dict[str, Picture]
    answer: Answer | None


async def metered_in_turn(index: RunIndex, turn: int, number: int) -> Rebuilt:
    """One of an outside agent's requests. Any earlier one may hold parts of it, so all of those are read."""
    exchanges = after_turn(await index.page_of(turn), turn).turn.exchanges
    request = next((one.id for one in exchanges if one.number == number), None)
    if request is None:
        raise NotFoundError(f"The dashboard has no request {number} of turn {turn}.")
    bodies, metered, answer = MeteredBodies(), None, await index.late_answer(request)
    async for event in index.model_events(turn):
        if isinstance(event.data, events.ModelRequested) and metered is None:
            bodies.apply(event.data)
            metered = event.data.metered if event.id == request else None
        elif isinstance(event.data, Answer) and event.data.request == request:
            answer = event.data
    if metered is None:
        raise NotFoundError(f"The log has no body for request {number} of turn {turn}.")
    attachments = bodies.attachments(metered)
    files = {one.blob.sha256: await index.source.blob(one.blob) for one in attachments}
    pictures = {one.blob.sha256: one.picture for one in attachments if one.picture}
    return Rebuilt(bodies.body(metered, files), files, pictures, answer)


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
