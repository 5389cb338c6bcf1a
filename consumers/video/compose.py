"""Putting a frame together. Each part is drawn again only when what it shows has changed."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from PIL.Image import Image

from longplay.consumers.video import canvas as ink
from longplay.consumers.video import overlays, panels, terminal
from longplay.consumers.video.canvas import Canvas, even
from longplay.consumers.video.edit import Card, Shot
from longplay.consumers.video.frame_source import Still
from longplay.consumers.video.panels import HEADER_HEIGHT, HEIGHT, STAGE_HEIGHT, STAGE_WIDTH, WIDTH
from longplay.consumers.video.planes import Size, Sprite, YuvImage
from longplay.consumers.video.scene import Scene, TerminalText
from longplay.projections import formatting
from longplay.projections.scorecard import Scorecard
from longplay.schemas.events import RunStarted
from longplay.schemas.game import Input
from longplay.schemas.text import one_line

_RIPPLE_MS, _KEYS_MS, _POINTER_MS = 400, 700, 2500
_TOTALS_HEIGHT = 118
_INSET = 32

Layer = tuple[Sprite, int, int]


def size_for(width: int) -> Size:
    return even(width), even(width * HEIGHT / WIDTH)


class Composer:
    def __init__(self, start: RunStarted, width: int) -> None:
        self._start, self._size = start, size_for(width)
        self._scale = scale = self._size[0] / WIDTH
        self.canvas = YuvImage(self._size)
        self._top, self._right = even(HEADER_HEIGHT * scale), even(STAGE_WIDTH * scale)
        self._stage = self._right, even(STAGE_HEIGHT * scale)
        self._night = Sprite.of_image(Canvas(self._stage, scale, ink.NIGHT).image)
        self._shown: dict[object, object] = {}
        self._sprite = functools.lru_cache(maxsize=16)(self._draw_sprite)
        self._backdrop = functools.lru_cache(maxsize=1)(self._draw_backdrop)
        self._result: Sprite | None = None

    def update(self, shot: Shot, now: int, still: Still | None) -> bool:
        """Brings the canvas to `now` in the video. Returns whether anything changed."""
        start, board, (width, height) = self._start, shot.board, self._size
        top, right, bottom = self._top, self._right, self._top + self._stage[1]
        middle = bottom + even(_TOTALS_HEIGHT * self._scale)
        beside = start.scenario.goal, board.memory, board.reason[1], board.actions
        changes = (
            self._update_stage(shot, now, still),
            self._panel((0, 0, width, top), panels.header, start, shot.turn, _phase(shot)),
            self._panel((right, top, width, height), panels.side, *beside),
            self._panel((0, bottom, right, middle), panels.totals, *self._totals(shot)),
            self._panel((0, middle, right, height), panels.stats, _stats(board)),
        )
        return any(changes)

    def _changed(self, part: object, content: object) -> bool:
        before, self._shown[part] = self._shown.get(part), content
        return before != content

    def _panel(self, box: tuple[int, int, int, int], draw: Callable[..., None], *content: object) -> bool:
        if changed := self._changed(draw, content):
            pen = Canvas((box[2] - box[0], box[3] - box[1]), self._scale, ink.PANEL)
            draw(pen, *content)
            self.canvas.paste(Sprite.of_image(pen.image), *box[:2])
        return changed

    def _totals(self, shot: Shot) -> tuple[object, ...]:
        start, board, standing = self._start, shot.board, shot.board.standing
        score = start.scenario.score.of(standing.stats) if standing else None
        if isinstance(shot.card, Scorecard):
            score = shot.card.score
        label, show = ("GAME TIME", formatting.clock) if start.game.clock else ("TURN", formatting.number)
        used = (standing.clock if standing else None) if start.game.clock else shot.turn
        budget = start.rules.budget.game_seconds if start.game.clock else start.rules.budget.max_turns
        share = round(used / budget, 2) if budget and used is not None else None
        time = label, show(used) + (f" / {show(budget)}" if budget else ""), share
        return formatting.number(score), board.scores, time, board.calls, formatting.money(board.cost)

    # The stage: the game, and what is laid over it

    def _update_stage(self, shot: Shot, now: int, still: Still | None) -> bool:
        covered = shot.card and (isinstance(shot.card, Scorecard) or shot.card.kind == "title")
        backdrop = self._backdrop(still or (TerminalText() if covered else shot.board.screen))
        layers = [backdrop]
        if still and not shot.card:
            layers += self._gestures(shot, now, backdrop, still.window)
        if shot.speed:
            badge = self._sprite(overlays.badge, f"{float(f'{shot.speed:.2g}'):,g}\u00d7", True)
            layers.append(self._placed(badge, 1, 0.06))
        if shot.card:
            layers.append(self._card(shot.card, shot.board, over_text=still is None))
        if changed := self._changed("stage", layers):
            if backdrop[0].size != self._stage:
                self.canvas.paste(self._night, 0, self._top)
            for sprite, x, y in (sprite.within(x, y, self._stage) for sprite, x, y in layers):
                self.canvas.paste(sprite, x, self._top + y)
        return changed

    def _draw_backdrop(self, content: Still | TerminalText) -> Layer:
        if isinstance(content, TerminalText):
            pen = Canvas(self._stage, self._scale, ink.NIGHT)
            terminal.draw(pen, content)
            return Sprite.of_image(pen.image), 0, 0
        (room, height), frame = self._stage, content.frame
        zoom = min(room / frame.width, height / frame.height)
        size = max(2, even(frame.width * zoom)), max(2, even(frame.height * zoom))
        return Sprite.of_frame(frame, size), (room - size[0]) // 2, (height - size[1]) // 2

    def _draw_sprite(self, draw: Callable[..., Image], *content: Any) -> Sprite:
        return Sprite.of_image(draw(self._scale, *content))

    def _placed(self, sprite: Sprite, across: float, down: float) -> Layer:
        """From 0, at the stage's left or top, to 1."""
        inset = _INSET * self._scale
        x, y = (room - side - 2 * inset for room, side in zip(self._stage, sprite.size, strict=True))
        return sprite, round(inset + x * across), round(inset + y * down)

    def _card(self, card: Card | Scorecard, board: Scene, over_text: bool) -> Layer:
        if isinstance(card, Scorecard):
            self._result = self._result or self._draw_sprite(overlays.result, card, self._start, board.scores)
            return self._result, 0, 0
        if card.kind == "title":
            return self._sprite(overlays.title, card, panels.player(self._start)), 0, 0
        if over_text:  # A terminal's newest lines are at the bottom left.
            return self._placed(self._sprite(overlays.note, card, 640), 1, 0)
        return self._placed(self._sprite(overlays.note, card, 1100), 0.5, 1)

    def _gestures(self, shot: Shot, now: int, backdrop: Layer, window: Size) -> Iterator[Layer]:
        picture, left, top = backdrop
        zoom, scale = picture.size[0] / window[0], self._scale
        pointer = keys = None
        for began, gesture in shot.gestures:
            age = now - began
            points = [
                (
                    left + round(min(max(x, 0), window[0]) * zoom),
                    top + round(min(max(y, 0), window[1]) * zoom),
                )
                for x, y in gesture.points
            ]
            if points and age < _POINTER_MS:
                pointer = points[-1]
            if age < _KEYS_MS and gesture.action in ("key", "text", "scroll"):
                keys = one_line(("scroll " * (gesture.action == "scroll")) + gesture.detail, 40) or None
            if points and age < _RIPPLE_MS and gesture.action in ("click", "drag"):
                yield from self._stroke(gesture, points, age)
        if pointer and not shot.speed:
            yield self._sprite(overlays.pointer), round(pointer[0] - 4 * scale), round(pointer[1] - 4 * scale)
        if keys:
            yield self._placed(self._sprite(overlays.badge, keys, False), 0, 1)

    def _stroke(self, gesture: Input, points: list[tuple[int, int]], age: int) -> Iterator[Layer]:
        (x1, y1), (x2, y2), scale = points[0], points[-1], self._scale
        if len(points) > 1:
            trail = self._sprite(overlays.trail, (x2 - x1) / scale, (y2 - y1) / scale, gesture.detail)
            yield trail, round(min(x1, x2) - 12 * scale), round(min(y1, y2) - 12 * scale)
        ripple = self._sprite(overlays.ripple, age * overlays.RIPPLE_STEPS // _RIPPLE_MS, gesture.detail)
        yield ripple, x2 - ripple.size[0] // 2, y2 - ripple.size[1] // 2


def _phase(shot: Shot) -> str:
    if isinstance(shot.card, Scorecard):
        return shot.card.status
    return "thinking" if shot.card and shot.card.kind == "thought" else shot.board.phase


def _stats(board: Scene) -> list[tuple[str, str]]:
    known = board.standing.stats if board.standing else {}
    return [(name, formatting.stat(name, known.get(name))) for name in board.stat_names if name != "score"]
