"""A briefing in pages, since MCP clients cut or refuse a long result."""

from collections.abc import Iterator, Sequence

from longplay.schemas.outside import Briefing

PAGE_BYTES = 38_000
_TASK_BYTES = 26_000  # Of the first page, which must also hold the present.
_PIECE_BYTES = PAGE_BYTES - _TASK_BYTES - 100
_BETWEEN = "\n\n"


def pages_of(briefing: Briefing, tool: str) -> list[str]:
    """The first page has the task and the newest story. The rest of a long task follows, then older story."""
    task, *more_task = _cut(briefing.task.text, _TASK_BYTES)
    story = [piece for entry in briefing.story for piece in _cut(entry, _PIECE_BYTES)]
    newest, *older = _newest_first(story, PAGE_BYTES - _size(task))
    heading = "The newest part of the story so far:" if older else "The story so far:"
    pages = [
        _BETWEEN.join([task, heading, newest]),
        *(f"The guide and the goal, continued:{_BETWEEN}{part}" for part in more_task),
        *(f"An earlier part of the story:{_BETWEEN}{part}" for part in older),
    ]
    header = f"Run {briefing.task.run}, of {briefing.task.game}."
    if len(pages) == 1:
        return [f"{header}{_BETWEEN}{pages[0]}"]
    guide = f"Read up to page {1 + len(more_task)} for all of the guide and the goal. " if more_task else ""
    advice = f"{guide}For another page, call {tool} with its number. Later pages go further back."
    return [
        f"{header} Page {number} of {len(pages)}. {advice}{_BETWEEN}{page}"
        for number, page in enumerate(pages, 1)
    ]


def _newest_first(pieces: Sequence[str], first_room: int) -> Iterator[str]:
    """Runs of pieces that each fit a page. Within one, they stay in order."""
    page: list[str] = []
    room = first_room
    for piece in reversed(pieces):
        if _size(piece) > room:
            yield _BETWEEN.join(reversed(page))
            page, room = [], PAGE_BYTES
        page.append(piece)
        room -= _size(piece)
    yield _BETWEEN.join(reversed(page))


def _cut(text: str, most_bytes: int) -> Iterator[str]:
    """The text in parts, which end with a line where they can."""
    while len(text.encode()) > most_bytes:
        part = text.encode()[:most_bytes].decode(errors="ignore")
        if (line_end := part.rfind("\n")) > len(part) // 2:
            part = part[: line_end + 1]
        yield part
        text = text[len(part) :]
    yield text


def _size(piece: str) -> int:
    return len(piece.encode()) + len(_BETWEEN)
