"""Composing a video's frames from the game, its overlays and the panels."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from PIL.Image import Image

from longplay.consumers.video import overlays, panels, terminal
from longplay.consumers.video.canvas import Canvas, even
from longplay.consumers.video.chapters import Reached, caption_at
from longplay.consumers.video.frame_source import GameFrame
from longplay.consumers.video.panels import HEADER_HEIGHT, HEIGHT, STAGE_HEIGHT, STAGE_WIDTH, WIDTH
from longplay.consumers.video.planes import Size, Sprite, YuvImage
from longplay.consumers.video.scene import Scene, TerminalText
from longplay.consumers.video.shot import Card, Shot
from longplay.consumers.video.theme import NIGHT, PANEL
from longplay.projections import formatting
from longplay.projections.scorecard import Scorecard
from longplay.schemas.events import RunStarted
from longplay.schemas.game import Input
from longplay.schemas.text import one_line

_RIPPLE_MS, _KEYS_MS, _POINTER_MS = 400, 700, 2500
_TOTALS_HEIGHT = 118
_INSET = 32

Layer = tuple[Sprite, int, int]  # With its left and top on the stage.


def size_for(width: int) -> Size:
    """The size of a video of about that width."""
    return even(width), even(width * HEIGHT / WIDTH)


class Composer:
    """Keeps the current frame in `image`. Each part is drawn again only when what it shows has changed."""

    def __init__(
        self, start: RunStarted, width: int, reached: Sequence[Reached] = (), lacks_cards: bool = False
    ) -> None:
        self._reason_lines = 12 if lacks_cards else 4  # A turn without a card has its reason only there.
        self._start, self._size, self._reached = start, size_for(width), reached
        self._scale = scale = self._size[0] / WIDTH
        self.image = YuvImage(self._size)
        self._top, self._right = even(HEADER_HEIGHT * scale), even(STAGE_WIDTH * scale)
        self._stage = self._right, even(STAGE_HEIGHT * scale)
        self._night = Sprite.of_image(Canvas(self._stage, scale, NIGHT).image)
        self._shown: dict[object, object] = {}
        self._sprite = functools.lru_cache(maxsize=16)(self._draw_sprite)
        self._backdrop = functools.lru_cache(maxsize=1)(self._draw_backdrop)
        self._result_card: Sprite | None = None

    def update(self, shot: Shot, now: int, frame: GameFrame | None) -> bool:
        """Brings the image to `now` in the video. Returns whether anything changed."""
        start, scene, (width, height) = self._start, shot.scene, self._size
        top, right, bottom = self._top, self._right, self._top + self._stage[1]
        middle = bottom + even(_TOTALS_HEIGHT * self._scale)
        beside = start.scenario.goal, scene.memory, scene.notes, scene.reason, scene.actions
        changes = (
            self._update_stage(shot, now, frame),
            self._panel((0, 0, width, top), panels.header, start, shot.turn, _phase(shot)),
            self._panel((right, top, width, height), panels.side, *beside, self._reason_lines),
            self._panel((0, bottom, right, middle), panels.totals, *_totals(start, shot)),
            self._panel((0, middle, right, height), panels.stats, _stats(scene)),
        )
        return any(changes)

    def _changed(self, part: object, content: object) -> bool:
        """Notes what a part shows, and returns whether that is new."""
        changed = self._shown.get(part) != content
        self._shown[part] = content
        return changed

    def _panel(self, box: tuple[int, int, int, int], draw: Callable[..., None], *content: object) -> bool:
        """Draws a panel if its content is new, and returns whether it was."""
        if changed := self._changed(draw, content):
            canvas = Canvas((box[2] - box[0], box[3] - box[1]), self._scale, PANEL)
            draw(canvas, *content)
            self.image.paste(Sprite.of_image(canvas.image), *box[:2])
        return changed

    # The stage: the game, and what is laid over it

    def _update_stage(self, shot: Shot, now: int, frame: GameFrame | None) -> bool:
        covered = shot.card and (isinstance(shot.card, Scorecard) or shot.card.kind == "title")
        backdrop = self._backdrop(frame or (TerminalText() if covered else shot.scene.screen))
        layers = [backdrop]
        if frame and not shot.card:
            layers += self._gestures(shot, now, backdrop, frame.window)
        if shot.speed:
            rounded = float(f"{shot.speed:.2g}")
            badge = self._sprite(overlays.badge, f"{rounded:,g}\u00d7", True)
            layers.append(self._placed(badge, 1, 0.06))
        if shot.card:
            layers.append(self._card(shot.card, shot.scene, over_text=frame is None))
        if not covered and (caption := caption_at(self._reached, now)):
            layers.append(self._placed(self._sprite(overlays.caption, caption), 0, 0))
        if changed := self._changed("stage", layers):
            if backdrop[0].size != self._stage:
                self.image.paste(self._night, 0, self._top)
            for sprite, x, y in layers:
                visible, left, top = sprite.within(x, y, self._stage)
                self.image.paste(visible, left, self._top + top)
        return changed

    def _draw_backdrop(self, content: GameFrame | TerminalText) -> Layer:
        """The terminal, or the game's picture as large as fits."""
        if isinstance(content, TerminalText):
            canvas = Canvas(self._stage, self._scale, NIGHT)
            terminal.draw(canvas, content)
            return Sprite.of_image(canvas.image), 0, 0
        (width, height), frame = self._stage, content.pixels
        zoom = min(width / frame.width, height / frame.height)
        size = max(2, even(frame.width * zoom)), max(2, even(frame.height * zoom))
        return Sprite.of_frame(frame, size), (width - size[0]) // 2, (height - size[1]) // 2

    def _draw_sprite(self, draw: Callable[..., Image], *content: Any) -> Sprite:
        return Sprite.of_image(draw(self._scale, *content))

    def _placed(self, sprite: Sprite, across: float, down: float) -> Layer:
        """A sprite on the stage. `across` and `down` go from 0, at its left or top, to 1."""
        inset = _INSET * self._scale
        x, y = (room - side - 2 * inset for room, side in zip(self._stage, sprite.size, strict=True))
        return sprite, round(inset + x * across), round(inset + y * down)

    def _card(self, card: Card | Scorecard, scene: Scene, over_text: bool) -> Layer:
        if isinstance(card, Scorecard):
            if self._result_card is None:
                self._result_card = self._draw_sprite(overlays.result, card, self._start, scene.scores)
            return self._result_card, 0, 0
        if card.kind == "title":
            return self._sprite(overlays.title, card, panels.player(self._start)), 0, 0
        if over_text:  # A terminal's newest lines are at the bottom left.
            return self._placed(self._sprite(overlays.note, card, 640), 1, 0)
        return self._placed(self._sprite(overlays.note, card, 1100), 0.5, 1)

    def _gestures(self, shot: Shot, now: int, backdrop: Layer, window: Size) -> Iterator[Layer]:
        """The recent clicks and drags, the pointer, and the keys that were last pressed."""
        pointer, scale = None, self._scale
        keys = one_line(" + ".join(shot.frames.buttons), 40) if shot.frames else ""
        for began, gesture in shot.gestures:
            age = now - began
            points = [_on_stage(point, window, backdrop) for point in gesture.points]
            if points and age < _POINTER_MS:
                pointer = points[-1]
            if age < _KEYS_MS and gesture.action in ("key", "text", "scroll", "buttons"):
                verb = "scroll " if gesture.action == "scroll" else ""
                keys = one_line(verb + gesture.detail, 40)
            if points and age < _RIPPLE_MS and gesture.action in ("click", "drag"):
                yield from self._stroke(gesture, points, age)
        if pointer and not shot.speed:
            yield self._sprite(overlays.pointer), round(pointer[0] - 4 * scale), round(pointer[1] - 4 * scale)
        if keys:
            yield self._placed(self._sprite(overlays.badge, keys, False), 0, 1)

    def _stroke(self, gesture: Input, points: list[tuple[int, int]], age: int) -> Iterator[Layer]:
        """The ripple of a click, with a trail if it was a drag."""
        (x1, y1), (x2, y2), scale = points[0], points[-1], self._scale
        if len(points) > 1:
            trail = self._sprite(overlays.trail, (x2 - x1) / scale, (y2 - y1) / scale, gesture.detail)
            yield trail, round(min(x1, x2) - 12 * scale), round(min(y1, y2) - 12 * scale)
        ripple = self._sprite(overlays.ripple, age * overlays.RIPPLE_STEPS // _RIPPLE_MS, gesture.detail)
        yield ripple, x2 - ripple.size[0] // 2, y2 - ripple.size[1] // 2


def _phase(shot: Shot) -> str:
    """What the header says that the run is doing."""
    if isinstance(shot.card, Scorecard):
        return shot.card.status
    return "thinking" if shot.card and shot.card.kind == "thought" else shot.scene.phase


def _totals(start: RunStarted, shot: Shot) -> tuple[object, ...]:
    """The arguments of `panels.totals`."""
    scene, budget = shot.scene, start.rules.budget
    score = scene.score
    cost = formatting.at_least(scene.cost, scene.cost_is_partial)
    if isinstance(shot.card, Scorecard):
        score, cost = shot.card.score, formatting.at_least(shot.card.cost_usd, shot.card.unpriced_requests)
    if start.game.clock:
        time = _time("GAME TIME", scene.clock, budget.game_seconds, formatting.clock)
    else:
        time = _time("TURN", shot.turn, budget.max_turns, formatting.number)
    return formatting.number(score), scene.scores, time, scene.calls, cost


def _time(label: str, used: float | None, budget: float | None, show: Callable[[Any], str]) -> panels.Time:
    if not budget:
        return label, show(used), None
    return label, f"{show(used)} / {show(budget)}", None if used is None else round(used / budget, 2)


def _stats(scene: Scene) -> list[tuple[str, str]]:
    known = scene.standing.stats if scene.standing else {}
    return [(name, formatting.stat(name, known.get(name))) for name in scene.stat_names if name != "score"]


def _on_stage(point: tuple[int, int], window: Size, backdrop: Layer) -> tuple[int, int]:
    """Where a point of the game's window is shown. One outside the window is moved to its edge."""
    picture, left, top = backdrop
    zoom = picture.size[0] / window[0]
    x, y = (min(max(value, 0), side) for value, side in zip(point, window, strict=True))
    return left + round(x * zoom), top + round(y * zoom)
