"""What is laid over the game: cards, the fast-forward badge, the pointer and its gestures."""

from collections.abc import Sequence

from PIL.Image import Image

from longplay.consumers.video.canvas import Canvas, Face, Point
from longplay.consumers.video.panels import STAGE_HEIGHT, STAGE_WIDTH, chart, player
from longplay.consumers.video.shot import Card
from longplay.consumers.video.theme import AMBER, BLUE, BRIGHT, DIM, GREEN, PLAIN, RED, SHADE, VIOLET
from longplay.projections import agent_formatting, formatting, milestone_news
from longplay.projections.scorecard import Scorecard
from longplay.schemas.events import RunStarted
from longplay.schemas.text import one_line

RIPPLE_STEPS = 3
_SCORE_LABELS = {
    "final": "SCORE",
    "so_far": "SCORE SO FAR",
    "last_valid_sample": "SCORE AT THE LAST VALID SAMPLE",
}
_MIDDLE = STAGE_WIDTH / 2
_ARROW = ((0, 0), (0, 30), (7.5, 23.5), (13, 35), (18, 32.5), (12.5, 21.5), (22, 21))


def note(scale: float, card: Card, width: float) -> Image:
    """A thought or a notice, no larger than its text needs."""
    ruler = Canvas.sized(2, 2, scale)
    lines = ruler.wrap(card.text, width - 72, 27, 6)
    widest = max([ruler.width(card.heading, 19, "bold"), *(ruler.width(line, 27) for line in lines)])
    width, height = min(width, 76 + widest), 82 + 37 * len(lines)
    canvas = Canvas.sized(width, height, scale)
    colour = VIOLET if card.kind == "thought" else AMBER
    canvas.box(0, 0, width, height, "#1d2433f4", 14)
    canvas.box(14, 20, 5, height - 40, colour, 2)
    canvas.text(38, 20, canvas.fit(card.heading, width - 72, 19, "bold"), 19, colour, "bold")
    for row, line in enumerate(lines):
        canvas.text(38, 56 + 37 * row, line, 27, BRIGHT)
    return canvas.image


def title(scale: float, card: Card, played_by: str) -> Image:
    """The opening card."""
    canvas = Canvas.sized(STAGE_WIDTH, STAGE_HEIGHT, scale, "#0b0e14d8")
    _centred(canvas, 220, one_line(card.heading), 84, BRIGHT, "bold")
    _centred(canvas, 340, f"played by {played_by}", 34, AMBER)
    for row, line in enumerate(canvas.wrap(card.text, 1000, 26, 5)):
        _centred(canvas, 440 + 38 * row, line, 26, PLAIN)
    return canvas.image


def result_lines(card: Scorecard) -> tuple[str, str, list[tuple[str, str]]]:
    """The score's label, how the run ended, and the figures."""
    ending = "Still running"
    if card.ending and card.outcome:
        ending = f"{card.outcome.capitalize()}: {card.ending}".replace("_", " ")
        if not card.valid:
            ending += " · not a valid result"
    figures = [("TURNS", f"{card.turns:,}"), ("CALLS", f"{card.tool_calls:,}")]
    if card.game_seconds is not None:
        figures.append(("GAME TIME", formatting.clock(card.game_seconds)))
    figures.append(("REAL TIME", formatting.clock(card.real_seconds)))
    if card.is_model:
        figures.append(("COST", formatting.at_least(card.cost_usd, card.unpriced_requests)))
    if card.milestones:
        figures.append(("MILESTONES", milestone_news.share(card.milestones)))
    if card.rollbacks:
        figures.append(("ROLLBACKS", str(card.rollbacks)))
    return _SCORE_LABELS[card.score_basis], ending, figures


def result(scale: float, card: Scorecard, start: RunStarted, scores: Sequence[Point]) -> Image:
    """The closing card."""
    canvas = Canvas.sized(STAGE_WIDTH, STAGE_HEIGHT, scale, SHADE)
    basis, ending, figures = result_lines(card)
    seed = f" · seed {card.seed}" if card.seeded and card.seed is not None else ""
    agent = f" · an outside agent, {agent_formatting.confined(card.agent.confinement)}" if card.agent else ""
    _centred(canvas, 56, player(start), 38, BRIGHT, "bold")
    _centred(canvas, 112, one_line(f"{start.game.title} · {card.scenario}{seed}{agent}"), 24, DIM)
    _centred(canvas, 190, basis, 18, DIM, "bold")
    _centred(canvas, 212, formatting.number(card.score), 110, AMBER, "bold")
    _centred(canvas, 350, ending, 26, GREEN if card.valid and card.outcome == "completed" else RED)
    chart(canvas, 340, 424, 760, 130, scores)
    for column, (name, value) in enumerate(figures):
        x = _MIDDLE + (column - (len(figures) - 1) / 2) * min(210, 1330 / len(figures))
        canvas.text(x, 600, name, 16, DIM, "bold", 0.5)
        canvas.text(x, 626, value, 34, BRIGHT, "bold", 0.5)
    assists = one_line(f"Assists: {'; '.join(card.assists)}") if card.assists else ""
    for row, line in enumerate(canvas.wrap(assists, 1240, 18, 2)):
        _centred(canvas, 722 + 26 * row, line, 18, DIM)
    return canvas.image


def _centred(canvas: Canvas, y: float, text: str, size: float, colour: str, face: Face = "sans") -> None:
    canvas.text(_MIDDLE, y, canvas.fit(text, STAGE_WIDTH - 120, size, face), size, colour, face, 0.5)


def badge(scale: float, text: str, forward: bool) -> Image:
    """The speed of a fast-forward, or the keys that were pressed."""
    left = 62 if forward else 20
    width = left + Canvas.sized(2, 2, scale).width(text, 26, "bold") + 20
    canvas = Canvas.sized(width, 52, scale)
    canvas.box(0, 0, width, 52, SHADE, 12)
    if forward:
        for x in (18, 34):
            canvas.polygon([(x, 15), (x + 17, 26), (x, 37)], BLUE)
    canvas.text(left, 10, text, 26, BRIGHT, "bold")
    return canvas.image


def caption(scale: float, text: str) -> Image:
    """The words on a milestone. They leave room for a terminal game's card beside them."""
    ruler = Canvas.sized(2, 2, scale)
    lines = ruler.wrap(text, 600, 26, 3)
    width, height = 74 + max(ruler.width(line, 26) for line in lines), 18 + 34 * len(lines)
    canvas = Canvas.sized(width, height, scale)
    canvas.box(0, 0, width, height, "#1d2433f4", 12)
    canvas.polygon([(29, 15), (40, 26), (29, 37), (18, 26)], GREEN)
    for row, line in enumerate(lines):
        canvas.text(54, 10 + 34 * row, line, 26, BRIGHT)
    return canvas.image


def pointer(scale: float) -> Image:
    """The mouse pointer. Its tip is 4 units from the top and the left."""
    canvas, points = Canvas.sized(32, 44, scale), [(x + 4, y + 4) for x, y in _ARROW]
    canvas.line([*points, *points[:2]], "#000000", 4)
    canvas.polygon(points, "#ffffff")
    return canvas.image


def ripple(scale: float, step: int, button: str) -> Image:
    """The ring that spreads from a click."""
    canvas, radius = Canvas.sized(96, 96, scale), 20 + 11 * step
    canvas.circle(48, 48, radius + 2, "#000000", 10 - 1.5 * step)
    canvas.circle(48, 48, radius, _colour(button), 6 - 1.5 * step)
    return canvas.image


def trail(scale: float, across: float, down: float, button: str) -> Image:
    """The line of a drag, within a margin of 12 units."""
    canvas = Canvas.sized(abs(across) + 24, abs(down) + 24, scale)
    x, y = 12 - min(0, across), 12 - min(0, down)
    canvas.stroke((x, y), (x + across, y + down), _colour(button), 3)
    canvas.circle(x, y, 7, _colour(button))
    return canvas.image


def _colour(button: str) -> str:
    return BLUE if button == "right" else AMBER
