"""The screens' pictures. Only the menu's and the Load dialog's colours, at a few points, are documented."""

_ART, _BAR, _PARCHMENT, _HEADER = 0xB08858, 0x0C0A08, 0xD0AC7A, 0x631200
_WHOLE = 0, 0, 1920, 1080
_BARS = [(1200, top, 480, 110) for top in (50, 670, 820)] + [(520, 990, 310, 60)]
OPENING = ("logo", "loading", "promotion")
_BOXES = {
    "logo": [(0x000000, *_WHOLE), (0xE0A020, 860, 440, 200, 200)],
    "loading": [(_PARCHMENT, *_WHOLE), (_BAR, 520, 990, 880, 60)],
    "promotion": [(_ART, *_WHOLE), (_BAR, 1200, 50, 480, 110)],
    "main": [(_ART, *_WHOLE), *((_BAR, *bar) for bar in _BARS)],
    "notice": [(0x405060, *_WHOLE)],
    "load": [(_ART, *_WHOLE), (_PARCHMENT, 200, 40, 1520, 1000), (_HEADER, 700, 196, 900, 32)],
    "options": [(0x284848, *_WHOLE)],
    "save": [(0x404880, *_WHOLE)],
    "map": [(0xC8A868, *_WHOLE)],
}


def boxes(screen, frame):
    """Each rectangle of a screen, with its colour first. The art moves, also beside the Load dialog."""
    if screen not in ("main", "load"):
        return _BOXES[screen]
    return [*_BOXES[screen], (0x303030 * (1 + frame % 5), 0, 300, 190, 780)]
