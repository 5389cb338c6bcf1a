"""The panels around the game: a header, the plan and actions beside it, and the stats below."""

from collections.abc import Sequence

from longplay.consumers.video.canvas import Canvas, Point
from longplay.consumers.video.scene import CallRow
from longplay.consumers.video.theme import AMBER, BLUE, BRIGHT, DIM, GREEN, LINE, PLAIN, RED, VIOLET
from longplay.projections import formatting
from longplay.projections.agent_activity import Note
from longplay.schemas.events import Memory, RunStarted, Step
from longplay.schemas.text import one_line

WIDTH, HEIGHT = 1920, 1080
HEADER_HEIGHT, STAGE_WIDTH, STAGE_HEIGHT = 64, 1440, 810

_MARGIN = 28
_SIDE_TEXT = WIDTH - STAGE_WIDTH - 2 * _MARGIN
_SIDE_BOTTOM = HEIGHT - HEADER_HEIGHT - 16
_MOST_STEPS = 6
_PHASES = {"thinking": VIOLET, "acting": GREEN, "waiting": BLUE, "held": AMBER, "absent": AMBER}
_STATUSES = {None: BLUE, "ok": GREEN, "partial": AMBER, "interrupted": AMBER}

Time = tuple[str, str, float | None]  # A label, a value, and the share of the budget that is used.


def player(start: RunStarted) -> str:
    return formatting.player(one_line(start.model.label, 80))


def header(canvas: Canvas, start: RunStarted, turn: int, phase: str) -> None:
    title = canvas.fit(one_line(start.game.title), 380, 26, "bold")
    x = _MARGIN + canvas.text(_MARGIN, 15, title, 26, BRIGHT, "bold") + 18
    x += canvas.text(x, 19, canvas.fit(one_line(start.scenario.name), 260, 22), 22, DIM) + 28
    canvas.text(x, 19, canvas.fit(player(start), STAGE_WIDTH - x, 22), 22, PLAIN)
    canvas.text(STAGE_WIDTH + _MARGIN, 15, f"Turn {turn}" if turn else "Start", 26, BRIGHT, "bold")
    colour = _PHASES.get(phase, DIM)
    width = canvas.text(WIDTH - _MARGIN, 19, phase, 22, colour, align=1)
    canvas.circle(WIDTH - _MARGIN - width - 16, 33, 6, colour)
    canvas.box(0, HEADER_HEIGHT - 2, WIDTH, 2, LINE)


def side(
    canvas: Canvas,
    goal: str,
    memory: Memory,
    notes: Sequence[Note],
    reason: str,
    actions: Sequence[CallRow],
    reason_lines: int = 4,
) -> None:
    """The goals, the plan, an outside agent's newest notes, the reason for the last move, and the calls."""
    y = _heading(canvas, 22, "GOAL")
    y = _paragraph(canvas, y, one_line(memory.long_goal or goal), 3, PLAIN)
    y = _paragraph(canvas, y, one_line(memory.short_goal), 2, BRIGHT)
    if memory.plan:
        done = sum(step.done for step in memory.plan)
        y = _plan(canvas, _heading(canvas, y + 20, f"PLAN  {done}/{len(memory.plan)}"), memory.plan)
    if notes:
        y = _heading(canvas, y + 20, "NOTES")
        for note in notes:
            y = _paragraph(canvas, y, f"Turn {note.turn}: {one_line(note.text, 300)}", 3, PLAIN)
    if reason:
        y = _paragraph(canvas, _heading(canvas, y + 20, "WHY"), reason, reason_lines, BRIGHT)
    _actions(canvas, _heading(canvas, y + 20, "ACTIONS"), actions)


def _heading(canvas: Canvas, y: float, text: str) -> float:
    """Draws a heading with a rule. Like the other parts of the side panel, it returns the y below it."""
    width = canvas.text(_MARGIN, y, text, 15, DIM, "bold")
    canvas.box(_MARGIN + width + 12, y + 9, _SIDE_TEXT - width - 12, 1, LINE)
    return y + 30


def _paragraph(canvas: Canvas, y: float, text: str, most: int, colour: str) -> float:
    for line in canvas.wrap(text, _SIDE_TEXT, 19, most):
        canvas.text(_MARGIN, y, line, 19, colour)
        y += 27
    return y


def _plan(canvas: Canvas, y: float, plan: Sequence[Step]) -> float:
    """Draws the steps around the first that is not done."""
    current = next((index for index, step in enumerate(plan) if not step.done), len(plan))
    first = max(0, min(current - 2, len(plan) - _MOST_STEPS))
    for index, step in enumerate(plan[first : first + _MOST_STEPS], first):
        if step.done:
            canvas.line([(_MARGIN + 1, y + 12), (_MARGIN + 6, y + 17), (_MARGIN + 15, y + 6)], GREEN, 2.5)
            colour, most_lines = DIM, 1
        elif index == current:
            canvas.circle(_MARGIN + 8, y + 12, 7, BLUE)
            colour, most_lines = BRIGHT, 2
        else:
            canvas.circle(_MARGIN + 8, y + 12, 7, DIM, line=2)
            colour, most_lines = PLAIN, 1
        for line in canvas.wrap(one_line(step.text), _SIDE_TEXT - 28, 19, most_lines):
            canvas.text(_MARGIN + 28, y, line, 19, colour)
            y += 28
    return y


def _actions(canvas: Canvas, y: float, actions: Sequence[CallRow]) -> None:
    """Draws as many of the newest calls as fit. Those of earlier turns are dimmed."""
    heights = [56 if action.result else 33 for action in actions]
    first = next(index for index in range(len(actions) + 1) if y + sum(heights[index:]) <= _SIDE_BOTTOM)
    for action, height in zip(actions[first:], heights[first:], strict=True):
        new, x = action.turn == actions[-1].turn, _MARGIN + 24.0
        colour = _STATUSES.get(action.status, RED)
        canvas.circle(_MARGIN + 6, y + 12, 5, colour if new or colour != GREEN else "#2f6b4c")
        x += _decider(canvas, x, y, action)
        name = canvas.fit(action.name, 220, 19, "bold")
        after = x + canvas.text(x, y, name, 19, BRIGHT if new else DIM, "bold") + 10
        arguments = canvas.fit(action.arguments, _MARGIN + _SIDE_TEXT - after, 18)
        canvas.text(after, y + 1, arguments, 18, PLAIN if new else DIM)
        result = canvas.fit(action.result, _SIDE_TEXT - 24, 16)
        canvas.text(_MARGIN + 24, y + 25, result, 16, DIM if action.status == "ok" else colour)
        y += height


def _decider(canvas: Canvas, x: float, y: float, action: CallRow) -> float:
    """Tags a call that the model did not make itself. Returns the room that it takes."""
    if action.by == "model":
        return 0
    tag = f"{action.by} \u00d7{action.times}" if action.times > 1 else action.by
    width = canvas.width(tag, 14, "bold") + 14
    canvas.box(x, y + 1, width, 22, LINE, 6)
    canvas.text(x + 7, y + 4, tag, 14, VIOLET if action.by == "executor" else AMBER, "bold")
    return width + 8


def totals(canvas: Canvas, score: str, scores: Sequence[Point], time: Time, calls: int, cost: str) -> None:
    """The score with its chart, the time, the calls and the cost."""
    canvas.box(0, 0, STAGE_WIDTH, 2, LINE)
    canvas.text(_MARGIN, 20, "SCORE", 15, DIM, "bold")
    canvas.text(_MARGIN, 42, canvas.fit(score, 290, 44, "bold"), 44, AMBER, "bold")
    chart(canvas, 330, 24, 300, 70, scores)
    label, value, share = time
    columns = (680, label, value, 360), (1080, "CALLS", f"{calls:,}", 140), (1240, "COST", cost, 180)
    for x, name, text, width in columns:
        canvas.text(x, 20, name, 15, DIM, "bold")
        canvas.text(x, 44, canvas.fit(text, width, 28, "bold"), 28, BRIGHT, "bold")
    if share is not None:
        canvas.box(680, 88, 350, 8, LINE, 4)
        canvas.box(680, 88, max(8, 350 * min(1, share)), 8, BLUE, 4)


def stats(canvas: Canvas, values: Sequence[tuple[str, str]]) -> None:
    """As many stats as fit. A column's width follows from its name, so nothing moves as values change."""
    names = [canvas.fit(one_line(name.replace("_", " ")), 200, 16) for name, _ in values]
    widths, room = [max(124, canvas.width(name, 16) + 18) for name in names], STAGE_WIDTH - _MARGIN
    while sum(widths) > room:
        widths.pop()
    x, spare = float(_MARGIN), min(50, (room - sum(widths)) / max(1, len(widths)))
    for name, (_, value), width in zip(names, values, widths, strict=False):
        size = min(24, int(24 * (width + spare - 12) / canvas.width(value, 24)))
        canvas.text(x, 8, name, 16, DIM)
        canvas.text(x, 56 - size, value, size, DIM if value == "unknown" else BRIGHT)
        x += width + spare


def chart(canvas: Canvas, x: float, y: float, width: float, height: float, points: Sequence[Point]) -> None:
    """The score's line."""
    canvas.box(x, y + height, width, 1, LINE)
    if len(points) < 2:
        return
    moments, scores = zip(*points, strict=True)
    left, right, low, high = min(moments), max(moments), min(scores), max(scores)
    path = [
        (x + width * _share(moment, left, right), y + height - height * _share(score, low, high))
        for moment, score in points
    ]
    canvas.polygon([(x, y + height), *path, (x + width, y + height)], "#332d1e")
    canvas.line(path, AMBER, 2.5)
    canvas.circle(*path[-1], 4.5, AMBER)


def _share(value: float, low: float, high: float) -> float:
    """Where a value lies from `low`, at 0, to `high`, at 1."""
    return (value / 2 - low / 2) / ((high / 2 - low / 2) or 1)  # Halved, so that no difference overflows.
