"""A run's credit as plain text: a table with bars, and where the score was earned."""

from collections.abc import Iterator, Sequence

from longplay.consumers.credit import words
from longplay.consumers.credit.schema import Credit, Stretch
from longplay.projections.formatting import number
from longplay.schemas.text import one_line

_BAR_WIDTH = 20
_DID_WIDTH = 60
_LONGEST_LINE = 2000
_FIGURES = ("VALUE AFTER", "CREDIT")


def credit_lines(credit: Credit) -> Iterator[str]:
    yield one_line(f"Run {credit.run}: {words.heading(credit)}", _LONGEST_LINE)
    yield one_line(f"The value is the final score if {credit.baseline} plays on from there.")
    yield ""
    columns = {name: [name, *cells] for name, cells in _columns(credit).items()}
    widths = {name: max(map(len, cells)) for name, cells in columns.items()}
    for row in zip(*columns.values(), strict=True):
        cells = zip(row, widths.items(), strict=True)
        padded = (cell.rjust(size) if name in _FIGURES else cell.ljust(size) for cell, (name, size) in cells)
        yield "  ".join(padded).rstrip()
    yield ""
    yield from (one_line(line, _LONGEST_LINE) for line in (credit.summary, *credit.notes))
    if clear := [stretch for stretch in credit.stretches if stretch.verdict in ("gain", "loss")]:
        top = max(clear, key=lambda stretch: abs(stretch.credit or 0))
        yield one_line(f"With `longplay serve`, turn {top.first_turn} is at {top.url}", _LONGEST_LINE)


def _columns(credit: Credit) -> dict[str, list[str]]:
    """The table's cells, by column. An empty column is left out."""
    stretches = credit.stretches
    values = {point.turn: point.value for point in credit.points}
    columns = {
        "TURNS": [words.turn_range(one) for one in stretches],
        "GAME TIME": [words.time_range(credit, one) for one in stretches],
        "VALUE AFTER": [number(values[one.last_turn + 1]) for one in stretches],
        "CREDIT": [words.amount(one) for one in stretches],
        "95% INTERVAL": [words.interval(one) for one in stretches],
        "": _bars(stretches),
        "PLAY": [one_line(one.did, _DID_WIDTH) for one in stretches],
    }
    return {name: cells for name, cells in columns.items() if any(cells)}


def _bars(stretches: Sequence[Stretch]) -> list[str]:
    """A bar for each stretch, to the left or right of one line. What may be noise is drawn with ?."""
    credits = [stretch.credit or 0 for stretch in stretches]
    lowest, highest = min(0, *credits), max(0, *credits)
    scale = _BAR_WIDTH / ((highest - lowest) or 1)
    lengths = [max(1, round(abs(credit) * scale)) if credit else 0 for credit in credits]
    left = max((length for length, credit in zip(lengths, credits, strict=True) if credit < 0), default=0)
    bars = []
    for stretch, credit, length in zip(stretches, credits, lengths, strict=True):
        bar = "?" * max(1, length) if stretch.verdict == "unclear" else "█" * length
        bars.append(f"{bar:>{left}}│" if credit < 0 else f"{'':{left}}│{bar}")
    return bars
