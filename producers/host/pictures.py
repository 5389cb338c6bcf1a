"""Screenshots: a summary for the log, a check for flaws, and the encoding for a model."""

import hashlib
import io
from typing import TYPE_CHECKING

from longplay.broker.blobs import name_of
from longplay.schemas.base import Picture
from longplay.schemas.events import Frame

if TYPE_CHECKING:
    from PIL.Image import Image

_BLACK = 16  # No block of a black frame is brighter. Averaging over blocks hides a lone pointer's tip.


def summary(image: "Image") -> Frame:
    """A picture's size, its brightest block, and a hash that shows whether it has changed."""
    small = image.reduce(8).convert("L").tobytes()
    return Frame(image.width, image.height, max(small), hashlib.sha256(small).hexdigest()[:16])


def flaw(frame: Frame, size: tuple[int, int], can_be_black: bool = False) -> str | None:
    """Why no model should be shown this frame."""
    if (frame.width, frame.height) != size:
        return f"The game's window is {frame.width}x{frame.height}, not {size[0]}x{size[1]}."
    return "The game's window is black." if frame.brightness <= _BLACK and not can_be_black else None


def encode(image: "Image", max_width: int) -> tuple[Picture, bytes]:
    """The picture as a JPEG of at most this width: its entry for the log, and its bytes."""
    from PIL.Image import Resampling  # It is slow to import, and not every game has pictures.

    if image.width > max_width:
        height = max(1, round(image.height * max_width / image.width))
        image = image.resize((max_width, height), Resampling.LANCZOS)
    file = io.BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=85)
    return Picture(name_of(file.getvalue()), "image/jpeg", image.width, image.height), file.getvalue()
