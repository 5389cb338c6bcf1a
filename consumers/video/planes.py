"""Pictures as the three planes that H.264 works in, so that footage is never converted to RGB and back."""

import functools
from dataclasses import dataclass

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

Size = tuple[int, int]
_BT709 = 1
_SHRINK = (1, 2, 2)  # Of the Y, U and V planes.


def frame_of(image: Image.Image) -> av.VideoFrame:
    """An image as a frame in the video's pixel format."""
    pixels = image.tobytes("raw", "RGBX") if image.mode == "RGB" else image.convert("RGBA").tobytes()
    frame = av.VideoFrame.from_bytes(pixels, *image.size)
    return _converter(image.size).reformat(frame, format="yuv420p", dst_colorspace=_BT709, threads=1)


@functools.lru_cache(maxsize=16)
def _converter(size: Size) -> VideoReformatter:
    """A converter for each size, since setting one up costs about as much as converting a picture."""
    return VideoReformatter()


@dataclass(frozen=True, eq=False)
class Sprite:
    """A picture that can be pasted into a frame, with a mask for each plane. Its sides are even."""

    planes: tuple[Image.Image, ...]
    masks: tuple[Image.Image | None, ...] = (None, None, None)

    @classmethod
    def of_frame(cls, frame: av.VideoFrame, size: Size) -> "Sprite":
        frame = frame.reformat(*size, "yuv420p", interpolation="BICUBIC", threads=1)
        planes = (
            Image.frombuffer("L", (plane.width, plane.height), plane, "raw", "L", plane.line_size, 1)  # type: ignore[arg-type]
            for plane in frame.planes
        )
        return cls(tuple(planes))

    @classmethod
    def of_image(cls, image: Image.Image) -> "Sprite":
        planes = cls.of_frame(frame_of(image), image.size).planes
        if image.mode != "RGBA":
            return cls(planes)
        alpha = image.getchannel("A")
        half = alpha.reduce(2)
        return cls(planes, (alpha, half, half))

    @property
    def size(self) -> Size:
        return self.planes[0].size

    def within(self, x: int, y: int, room: Size) -> tuple["Sprite", int, int]:
        """The part that is inside `room` when the sprite is put at x and y, and where that part is."""
        (width, height), x, y = self.size, x // 2 * 2, y // 2 * 2
        box = max(0, -x), max(0, -y), min(width, room[0] - x), min(height, room[1] - y)
        if box == (0, 0, width, height):
            return self, x, y
        boxes = [(box[0] // n, box[1] // n, box[2] // n, box[3] // n) for n in _SHRINK]
        planes = tuple(plane.crop(part) for plane, part in zip(self.planes, boxes, strict=True))
        masks = tuple(mask.crop(part) if mask else None for mask, part in zip(self.masks, boxes, strict=True))
        return Sprite(planes, masks), x + box[0], y + box[1]


class YuvImage:
    """The frame that is being composed."""

    def __init__(self, size: Size) -> None:
        self._size = size
        # As wide as a frame's rows with their padding, so that each plane is copied in one piece.
        shapes = av.VideoFrame(*size, "yuv420p").planes
        self._planes = [Image.new("L", (plane.line_size, plane.height)) for plane in shapes]

    def paste(self, sprite: Sprite, x: int, y: int) -> None:
        x, y = x // 2 * 2, y // 2 * 2
        for plane, part, mask, shrink in zip(self._planes, sprite.planes, sprite.masks, _SHRINK, strict=True):
            plane.paste(part, (x // shrink, y // shrink), mask)

    def frame(self) -> av.VideoFrame:
        frame = av.VideoFrame(*self._size, "yuv420p")
        for plane, image in zip(frame.planes, self._planes, strict=True):
            plane.update(image.tobytes())
        return frame
