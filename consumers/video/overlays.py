"""What is laid over the game: cards, the fast-forward badge, the pointer and its gestures."""

from collections.abc import Sequence

from PIL.Image import Image

from longplay.consumers.video import canvas as ink
from longplay.consumers.video.canvas import Canvas, Point
from longplay.consumers.video.edit import Card
from longplay.consumers.video.panels import STAGE_HEIGHT, STAGE_WIDTH, chart, player
from longplay.projections import formatting
from longplay.projections.scorecard import Scorecard
from longplay.schemas.events import RunStarted
from longplay.schemas.text import one_line

RIPPLE_STEPS = 3
_MIDDLE = STAGE_WIDTH / 2
_ARROW = ((0, 0), (0, 30), (7.5, 23.5), (13, 35), (18, 32.5), (12.5, 21.5), (22, 21))


def note(scale: float, card: Card, width: float) -> Image:
    """A thought or a notice, no larger than its text needs."""
    ruler = Canvas.sized(2, 2, scale)
    lines = ruler.wrap(card.text, width - 72, 27, 6)
    width = min(
        width, 76 + max([ruler.width(card.heading, 19, "bold"), *(ruler.width(line, 27) for line in lines)])
    )
    height = 82 + 37 * len(lines)
    pen, colour = Canvas.sized(width, height, scale), ink.VIOLET if card.kind == "thought" else ink.AMBER
    pen.box(0, 0, width, height, "#1d2433f4", 14)
    pen.box(14, 20, 5, height - 40, colour, 2)
    pen.text(38, 20, pen.fit(card.heading, width - 72, 19, "bold"), 19, colour, "bold")
    for row, line in enumerate(lines):
        pen.text(38, 56 + 37 * row, line, 27, ink.BRIGHT)
    return pen.image


def title(scale: float, card: Card, played_by: str) -> Image:
    pen = Canvas.sized(STAGE_WIDTH, STAGE_HEIGHT, scale, "#0b0e14d8")
    _centred(pen, 220, one_line(card.heading), 84, ink.BRIGHT, "bold")
    _centred(pen, 340, f"played by {played_by}", 34, ink.AMBER)
    for row, line in enumerate(pen.wrap(card.text, 1000, 26, 5)):
        _centred(pen, 440 + 38 * row, line, 26, ink.PLAIN)
    return pen.image


def result_lines(card: Scorecard) -> tuple[str, str, list[tuple[str, str]]]:
    """The score's label, how the run ended, and the figures."""
    basis = {
        "final": "SCORE",
        "so_far": "SCORE SO FAR",
        "last_valid_sample": "SCORE AT THE LAST VALID SAMPLE",
    }
    ending = "Still running"
    if card.ending and card.outcome:
        ending = f"{card.outcome.capitalize()}: {card.ending}".replace("_", " ")
        ending += " · not a valid result" * (not card.valid)
    figures = [("TURNS", f"{card.turns:,}"), ("CALLS", f"{card.tool_calls:,}")]
    if card.game_seconds is not None:
        figures.append(("GAME TIME", formatting.clock(card.game_seconds)))
    figures.append(("REAL TIME", formatting.clock(card.real_seconds)))
    if card.is_model:
        figures.append(("COST", formatting.money(card.cost_usd)))
    if card.rollbacks:
        figures.append(("ROLLBACKS", str(card.rollbacks)))
    return basis[card.score_basis], ending, figures


def result(scale: float, card: Scorecard, start: RunStarted, scores: Sequence[Point]) -> Image:
    pen = Canvas.sized(STAGE_WIDTH, STAGE_HEIGHT, scale, ink.SHADE)
    basis, ending, figures = result_lines(card)
    seed = f" · seed {card.seed}" if card.seeded and card.seed is not None else ""
    _centred(pen, 56, player(start), 38, ink.BRIGHT, "bold")
    _centred(pen, 112, one_line(f"{start.game.title} · {card.scenario}{seed}"), 24, ink.DIM)
    _centred(pen, 190, basis, 18, ink.DIM, "bold")
    _centred(pen, 212, formatting.number(card.score), 110, ink.AMBER, "bold")
    _centred(pen, 350, ending, 26, ink.GREEN if card.valid and card.outcome == "completed" else ink.RED)
    chart(pen, 340, 424, 760, 130, scores)
    for column, (name, value) in enumerate(figures):
        x = _MIDDLE + (column - (len(figures) - 1) / 2) * 210
        pen.text(x, 600, name, 16, ink.DIM, "bold", 0.5)
        pen.text(x, 626, value, 34, ink.BRIGHT, "bold", 0.5)
    assists = one_line(f"Assists: {'; '.join(card.assists)}") if card.assists else ""
    for row, line in enumerate(pen.wrap(assists, 1240, 18, 2)):
        _centred(pen, 722 + 26 * row, line, 18, ink.DIM)
    return pen.image


def _centred(pen: Canvas, y: float, text: str, size: float, colour: str, face: ink.Face = "sans") -> None:
    pen.text(_MIDDLE, y, pen.fit(text, STAGE_WIDTH - 120, size, face), size, colour, face, 0.5)


def badge(scale: float, text: str, forward: bool) -> Image:
    """The speed of a fast-forward, or the keys that were pressed."""
    left = 62 if forward else 20
    width = left + Canvas.sized(2, 2, scale).width(text, 26, "bold") + 20
    pen = Canvas.sized(width, 52, scale)
    pen.box(0, 0, width, 52, ink.SHADE, 12)
    for x in (18, 34) * forward:
        pen.polygon([(x, 15), (x + 17, 26), (x, 37)], ink.BLUE)
    pen.text(left, 10, text, 26, ink.BRIGHT, "bold")
    return pen.image


def pointer(scale: float) -> Image:
    """Its tip is 4 units from the top and the left."""
    pen, points = Canvas.sized(32, 44, scale), [(x + 4, y + 4) for x, y in _ARROW]
    pen.line([*points, *points[:2]], "#000000", 4)
    pen.polygon(points, "#ffffff")
    return pen.image


def ripple(scale: float, step: int, button: str) -> Image:
    pen, radius = Canvas.sized(96, 96, scale), 20 + 11 * step
    pen.circle(48, 48, radius + 2, "#000000", 10 - 1.5 * step)
    pen.circle(48, 48, radius, _colour(button), 6 - 1.5 * step)
    return pen.image


def trail(scale: float, across: float, down: float, button: str) -> Image:
    """A drag, within a margin of 12 units."""
    pen = Canvas.sized(abs(across) + 24, abs(down) + 24, scale)
    x, y = 12 - min(0, across), 12 - min(0, down)
    pen.stroke((x, y), (x + across, y + down), _colour(button), 3)
    pen.circle(x, y, 7, _colour(button))
    return pen.image


def _colour(button: str) -> str:
    return ink.BLUE if button == "right" else ink.AMBER
