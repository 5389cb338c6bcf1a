"""Screenshots and clips for messages, from the log alone. A message goes out even if they fail.

The video's modules are slow to import, so each is imported where it is needed.
"""

import asyncio
import functools
import io
import logging
import tempfile
from collections.abc import Awaitable
from dataclasses import replace
from pathlib import Path

from longplay.broker.log import Log, subjects
from longplay.broker.source import LoggedRun, Source
from longplay.consumers.notify.messages import Attachment, Message
from longplay.consumers.run_location import Archive, has_start
from longplay.projections.notification_state import NotificationState
from longplay.schemas.errors import LongplayError
from longplay.schemas.events import FootageRecorded

_CLIP_SECONDS = 20
_CLIP_TURNS, _CLIP_WIDTH = 5, 960
_MOST_BYTES = 8 * 2**20  # Under what Discord takes from a free account.
_PATIENCE_SECONDS = 300  # Later messages wait behind this one.
_TERMINAL_SCALE = 2 / 3
logger = logging.getLogger("longplay")


class Media:
    """The maker of attachments. The channels share it, so that a clip is rendered once and on its own."""

    def __init__(self, log: Log, archive: Archive) -> None:
        self._log, self._archive = log, archive
        self._rendering = asyncio.Lock()
        self._last_recap = self._with_last_clip = Message("", ())

    async def with_screenshot(self, message: Message, run: NotificationState) -> Message:
        return await _with(message, "screenshot", self._screenshot(run))

    async def with_clip(self, message: Message, run: str, last_turn: int) -> Message:
        async with self._rendering:
            if message != self._last_recap:
                self._with_last_clip = await _with(message, "clip", self._clip(run, last_turn))
                self._last_recap = message
            return self._with_last_clip

    async def _screenshot(self, run: NotificationState) -> Attachment | None:
        """The newest sight of the game. As a rule that is footage: a picture is taken only for the model."""
        name = run.scorecard.name
        footage = await self._log.last(subjects(name, "feed", kind=FootageRecorded.kind))
        taken_at, picture = run.picture or (0, None)
        if footage and isinstance(footage.data, FootageRecorded) and footage.at >= taken_at:
            from longplay.consumers.video.stills import last_frame

            piece = await self._log.blobs.get(name, footage.data.blob)
            return Attachment(f"{name}.jpg", "image/jpeg", await asyncio.to_thread(last_frame, piece))
        if picture:
            suffix = ".png" if picture.media_type == "image/png" else ".jpg"
            data = await self._log.blobs.get(name, picture.blob)
            return Attachment(name + suffix, picture.media_type, data)
        if run.screens:
            return Attachment(f"{name}.png", "image/png", _draw(run.screens))
        return None

    async def _clip(self, run: str, last_turn: int) -> Attachment:
        from longplay.consumers.video.render import Options, render

        source: Source = LoggedRun(self._log, run)
        if not await has_start(self._log, run) and run in self._archive:
            source = self._archive[run]()
        turns = max(1, last_turn - _CLIP_TURNS + 1), max(1, last_turn)
        with tempfile.TemporaryDirectory(prefix="longplay-clip-") as folder:
            path = Path(folder) / f"{run}.mp4"
            options = Options(turns=turns, width=_CLIP_WIDTH, max_seconds=_CLIP_SECONDS)
            await render(source, path, options)
            return Attachment(path.name, "video/mp4", path.read_bytes())


async def _with(message: Message, what: str, making: Awaitable[Attachment | None]) -> Message:
    """The message with its attachment, or else with a line that says that this could not be made."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            attachment = await making
        if attachment and len(attachment.data) > _MOST_BYTES:
            raise LongplayError(f"It is over {_MOST_BYTES // 2**20} MB.")
    except Exception as error:  # noqa: BLE001 - The words matter more, and the failure is reported twice.
        reason = error if isinstance(error, LongplayError) else repr(error)
        logger.warning("%r goes without its %s: %s", message.title, what, reason)
        return replace(message, lines=[*message.lines, f"The {what} could not be made."])
    return replace(message, attachment=attachment)


def _draw(screens: list[str]) -> bytes:
    """A terminal's last screens as a PNG."""
    from longplay.consumers.video import canvas, panels, scene, terminal, theme

    size = round(panels.STAGE_WIDTH * _TERMINAL_SCALE), round(panels.STAGE_HEIGHT * _TERMINAL_SCALE)
    drawing, file = canvas.Canvas(size, _TERMINAL_SCALE, theme.NIGHT), io.BytesIO()
    terminal.draw(drawing, functools.reduce(scene.TerminalText.then, screens, scene.TerminalText()))
    drawing.image.save(file, "PNG")
    return file.getvalue()
