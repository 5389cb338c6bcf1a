"""The panels around the game: a header, the plan and actions beside it, and the stats below."""

from collections.abc import Sequence

from longplay.consumers.video import canvas as ink
from longplay.consumers.video.canvas import Canvas, Point
from longplay.consumers.video.scene import Action
from longplay.schemas.events import Memory, RunStarted, Step
from longplay.schemas.text import one_line

WIDTH, HEIGHT = 1920, 1080
HEADER_HEIGHT, STAGE_WIDTH, STAGE_HEIGHT = 64, 1440, 810

_MARGIN = 28
_SIDE_TEXT = WIDTH - STAGE_WIDTH - 2 * _MARGIN
_SIDE_BOTTOM = HEIGHT - HEADER_HEIGHT - 16
_MOST_STEPS = 6
_PHASES = {"thinking": ink.VIOLET, "acting": ink.GREEN, "waiting": ink.BLUE, "held": ink.AMBER}
_STATUSES = {None: ink.BLUE, "ok": ink.GREEN, "partial": ink.AMBER, "interrupted": ink.AMBER}


def player(start: RunStarted) -> str:
    return one_line(start.model.name, 80) + " (not a model)" * (not start.model.is_model)


def header(pen: Canvas, start: RunStarted, turn: int, phase: str) -> None:
    title = pen.fit(one_line(start.game.title), 380, 26, "bold")
    x = _MARGIN + pen.text(_MARGIN, 15, title, 26, ink.BRIGHT, "bold") + 18
    x += pen.text(x, 19, pen.fit(one_line(start.scenario.name), 260, 22), 22, ink.DIM) + 28
    pen.text(x, 19, pen.fit(player(start), STAGE_WIDTH - x, 22), 22, ink.PLAIN)
    pen.text(STAGE_WIDTH + _MARGIN, 15, f"Turn {turn}" if turn else "Start", 26, ink.BRIGHT, "bold")
    colour = _PHASES.get(phase, ink.DIM)
    width = pen.text(WIDTH - _MARGIN, 19, phase, 22, colour, align=1)
    pen.circle(WIDTH - _MARGIN - width - 16, 33, 6, colour)
    pen.box(0, HEADER_HEIGHT - 2, WIDTH, 2, ink.LINE)


def side(pen: Canvas, goal: str, memory: Memory, reason: str, actions: Sequence[Action]) -> None:
    y = _heading(pen, 22, "GOAL")
    y = _paragraph(pen, y, one_line(memory.long_goal or goal), 3, ink.PLAIN)
    y = _paragraph(pen, y, one_line(memory.short_goal), 2, ink.BRIGHT)
    if memory.plan:
        done = sum(step.done for step in memory.plan)
        y = _plan(pen, _heading(pen, y + 20, f"PLAN  {done}/{len(memory.plan)}"), memory.plan)
    if reason:
        y = _paragraph(pen, _heading(pen, y + 20, "WHY"), reason, 4, ink.BRIGHT)
    _actions(pen, _heading(pen, y + 20, "ACTIONS"), actions)


def _heading(pen: Canvas, y: float, text: str) -> float:
    width = pen.text(_MARGIN, y, text, 15, ink.DIM, "bold")
    pen.box(_MARGIN + width + 12, y + 9, _SIDE_TEXT - width - 12, 1, ink.LINE)
    return y + 30


def _paragraph(pen: Canvas, y: float, text: str, most: int, colour: str) -> float:
    for line in pen.wrap(text, _SIDE_TEXT, 19, most):
        pen.text(_MARGIN, y, line, 19, colour)
        y += 27
    return y


def _plan(pen: Canvas, y: float, plan: Sequence[Step]) -> float:
    """The steps around the first that is not done."""
    current = next((index for index, step in enumerate(plan) if not step.done), len(plan))
    first = max(0, min(current - 2, len(plan) - _MOST_STEPS))
    for index, step in enumerate(plan[first : first + _MOST_STEPS], first):
        if step.done:
            pen.line([(_MARGIN + 1, y + 12), (_MARGIN + 6, y + 17), (_MARGIN + 15, y + 6)], ink.GREEN, 2.5)
        else:
            pen.circle(_MARGIN + 8, y + 12, 7, *((ink.BLUE, None) if index == current else (ink.DIM, 2)))
        colour = ink.BRIGHT if index == current else ink.DIM if step.done else ink.PLAIN
        for line in pen.wrap(one_line(step.text), _SIDE_TEXT - 28, 19, 2 if index == current else 1):
            pen.text(_MARGIN + 28, y, line, 19, colour)
            y += 28
    return y


def _actions(pen: Canvas, y: float, actions: Sequence[Action]) -> None:
    """As many of the newest as fit. Those of earlier turns are dimmed."""
    heights = [56 if action.result else 33 for action in actions]
    first = next(index for index in range(len(actions) + 1) if y + sum(heights[index:]) <= _SIDE_BOTTOM)
    for action, height in zip(actions[first:], heights[first:], strict=True):
        new, x = action.turn == actions[-1].turn, _MARGIN + 24.0
        colour = _STATUSES.get(action.status, ink.RED)
        pen.circle(_MARGIN + 6, y + 12, 5, colour if new or colour != ink.GREEN else "#2f6b4c")
        x += _decider(pen, x, y, action)
        name = pen.fit(action.name, 220, 19, "bold")
        after = x + pen.text(x, y, name, 19, ink.BRIGHT if new else ink.DIM, "bold") + 10
        arguments = pen.fit(action.arguments, _MARGIN + _SIDE_TEXT - after, 18)
        pen.text(after, y + 1, arguments, 18, ink.PLAIN if new else ink.DIM)
        result = pen.fit(action.result, _SIDE_TEXT - 24, 16)
        pen.text(_MARGIN + 24, y + 25, result, 16, ink.DIM if action.status == "ok" else colour)
        y += height


def _decider(pen: Canvas, x: float, y: float, action: Action) -> float:
    """Tags a call that the model did not make itself. Returns the room that it takes."""
    if action.by == "model":
        return 0
    tag = action.by + f" \u00d7{action.times}" * (action.times > 1)
    width = pen.width(tag, 14, "bold") + 14
    pen.box(x, y + 1, width, 22, ink.LINE, 6)
    pen.text(x + 7, y + 4, tag, 14, ink.VIOLET if action.by == "executor" else ink.AMBER, "bold")
    return width + 8


def totals(
    pen: Canvas,
    score: str,
    scores: Sequence[Point],
    time: tuple[str, str, float | None],
    calls: int,
    cost: str,
) -> None:
    """`time` is a label, a value, and the share of the budget that is used."""
    pen.box(0, 0, STAGE_WIDTH, 2, ink.LINE)
    pen.text(_MARGIN, 20, "SCORE", 15, ink.DIM, "bold")
    pen.text(_MARGIN, 42, pen.fit(score, 290, 44, "bold"), 44, ink.AMBER, "bold")
    chart(pen, 330, 24, 300, 70, scores)
    label, value, share = time
    for x, name, text, width in (
        (680, label, value, 360),
        (1080, "CALLS", f"{calls:,}", 140),
        (1240, "COST", cost, 180),
    ):
        pen.text(x, 20, name, 15, ink.DIM, "bold")
        pen.text(x, 44, pen.fit(text, width, 28, "bold"), 28, ink.BRIGHT, "bold")
    if share is not None:
        pen.box(680, 88, 350, 8, ink.LINE, 4)
        pen.box(680, 88, max(8, 350 * min(1, share)), 8, ink.BLUE, 4)


def stats(pen: Canvas, values: Sequence[tuple[str, str]]) -> None:
    """As many as fit. A column's width follows from its name, so that nothing moves as the values change."""
    names = [pen.fit(one_line(name.replace("_", " ")), 200, 16) for name, _ in values]
    widths, room = [max(124, pen.width(name, 16) + 18) for name in names], STAGE_WIDTH - _MARGIN
    while sum(widths) > room:
        widths.pop()
    x, spare = float(_MARGIN), min(50, (room - sum(widths)) / max(1, len(widths)))
    for name, (_, value), width in zip(names, values, widths, strict=False):
        size = min(24, int(24 * (width + spare - 12) / pen.width(value, 24)))
        pen.text(x, 8, name, 16, ink.DIM)
        pen.text(x, 56 - size, value, size, ink.DIM if value == "unknown" else ink.BRIGHT)
        x += width + spare


def chart(pen: Canvas, x: float, y: float, width: float, height: float, points: Sequence[Point]) -> None:
    pen.box(x, y + height, width, 1, ink.LINE)
    if len(points) < 2:
        return
    (left, right), (low, high) = ((min(values), max(values)) for values in zip(*points, strict=True))
    path = [
        (x + width * _share(moment, left, right), y + height - height * _share(score, low, high))
        for moment, score in points
    ]
    pen.polygon([(x, y + height), *path, (x + width, y + height)], "#332d1e")
    pen.line(path, ink.AMBER, 2.5)
    pen.circle(*path[-1], 4.5, ink.AMBER)


def _share(value: float, low: float, high: float) -> float:
    return (value / 2 - low / 2) / ((high / 2 - low / 2) or 1)  # Halved, so that no difference overflows.
