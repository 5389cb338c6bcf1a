"""The words of notifications about milestones."""

from collections.abc import Mapping, Sequence

from longplay.consumers.notify.messages import Message, setting
from longplay.projections import milestone_news
from longplay.projections.formatting import counted
from longplay.projections.milestone_news import News, Turns, name
from longplay.projections.scorecard import Scorecard
from longplay.schemas.text import one_line

_LONGEST_NEWS = 900
_LONGEST_DIGEST = 1600  # A channel cuts a message a little later.


def lines(card: Scorecard, news: News) -> list[str]:
    """What was undone, what was reached, and how many stand."""
    found = []
    if news.undone:
        found.append(f"Undone by a rollback: {_listed([name(one) for one in news.undone])}.")
    if news.reached:
        found.append(f"Reached: {_listed([f'{name(one.name)} (turn {one.turn})' for one in news.reached])}.")
    return [*found, f"Milestones: {milestone_news.share(card.milestones)}."] if card.milestones else []


def message(cards: Sequence[Scorecard], told: Mapping[str, Turns]) -> tuple[Message | None, list[Scorecard]]:
    """One message with the news of these runs, and those of them whose news found no room in it."""
    found = [(card, milestone_news.news(card.milestones, told.get(card.run, {}))) for card in cards]
    found = [(card, news) for card, news in found if news.undone or news.reached]
    if len(found) <= 1:
        return (_of_one(*found[0]) if found else None), []
    body: list[str] = []
    for card, news in found:
        line = one_line(f"{card.run}: {' '.join(lines(card, news))}", _LONGEST_DIGEST)
        if body and len("\n".join([*body, line])) > _LONGEST_DIGEST:
            break
        body.append(line)
    has_losses = any(news.undone for _, news in found[: len(body)])
    title = f"Longplay: milestones of {counted(len(body), 'run')}"
    return Message(title, body, "warning" if has_losses else "success"), [
        card for card, _ in found[len(body) :]
    ]


def _of_one(card: Scorecard, news: News) -> Message:
    body = [*lines(card, news), setting(card)]
    if news.undone:
        return Message(f"{card.run}: a rollback undid {_named(news.undone)}", body, "warning")
    return Message(f"{card.run} reached {_named([one.name for one in news.reached])}", body, "success")


def _named(names: Sequence[str]) -> str:
    return f"a milestone: {name(names[0])}" if len(names) == 1 else f"{len(names)} milestones"


def _listed(items: Sequence[str]) -> str:
    """As many of the items as there is room for, and the number of the others."""
    shown = len(items)
    while len("; ".join(items[:shown])) > _LONGEST_NEWS:
        shown -= 1
    return "; ".join(items[:shown]) + (f"; and {len(items) - shown} more" if shown < len(items) else "")
