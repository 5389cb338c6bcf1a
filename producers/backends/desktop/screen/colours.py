"""Reading a region by its colours, which are written as #rrggbb."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from longplay.producers.game import UnreadableError

if TYPE_CHECKING:
    from PIL.Image import Image

Palette = Mapping[str, Sequence[str]]  # Each name's shades.


def distance(one: str, other: str) -> int:
    """The most by which two colours differ in red, green or blue."""
    return max(abs(a - b) for a, b in zip(_channels(one), _channels(other), strict=True))


def plain_colour(region: "Image", tolerance: int, confidence: float) -> str:
    """The region's commonest colour, if a share of `confidence` of its pixels are like it."""
    colour = _commonest(region)
    return name_of(region, {colour: [colour]}, tolerance, confidence)


def name_of(region: "Image", palette: Palette, tolerance: int, confidence: float) -> str:
    """The name of the colour that a share of `confidence` of the region's pixels have."""
    shares = _shares(region, palette, tolerance)
    name = max(shares, key=shares.__getitem__)
    if shares[name] < confidence:
        raise _doubt(region, f"No one of its colours fills more than {shares[name]:.0%} of it.")
    return name


def share_of(name: str, region: "Image", palette: Palette, tolerance: int, confidence: float) -> float:
    """One colour's share of the pixels that have any of the palette's, which must be most of the region."""
    shares = _shares(region, palette, tolerance)
    known = sum(shares.values())
    if known < confidence - 1e-9:
        raise _doubt(region, f"Its colours together fill only {known:.0%} of it.")
    return round(shares[name] / known, 4)


def _shares(region: "Image", palette: Palette, tolerance: int) -> dict[str, float]:
    import numpy  # It is slow to import, and few games read colours.

    pixels = numpy.asarray(region, dtype=numpy.int16).reshape(-1, 1, 3)

    def share(shades: Sequence[str]) -> float:
        differences = abs(pixels - [_channels(shade) for shade in shades]).max(axis=2)
        return float((differences.min(axis=1) <= tolerance).mean())

    return {name: share(shades) for name, shades in palette.items()}


def _channels(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def _commonest(region: "Image") -> str:
    _, colour = max(region.getcolors(region.width * region.height) or ())
    assert isinstance(colour, tuple)
    return f"#{bytes(colour).hex()}"


def _doubt(region: "Image", reason: str) -> UnreadableError:
    return UnreadableError("unavailable", f"{reason} The commonest there is {_commonest(region)}.")
