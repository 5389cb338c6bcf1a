"""The scorecard as the API returns it, which prints well in a terminal and in a notebook."""

import html
from typing import TYPE_CHECKING, Self

import msgspec

from longplay.projections import scorecard

if TYPE_CHECKING:
    import pandas

_HEADLINE = (
    "run",
    "game",
    "scenario",
    "seed",
    "model",
    "ending",
    "valid",
    "score",
    "won",
    "turns",
    "cost_usd",
)
_LONGEST_VALUE = 500


class Scorecard(scorecard.Scorecard, frozen=True):
    """A run's result. `longplay manual results` explains each field."""

    @classmethod
    def of(cls, card: scorecard.Scorecard) -> Self:
        return cls(**msgspec.structs.asdict(card))

    def df(self) -> "pandas.DataFrame":
        """A dataframe of one row, with a column for each field."""
        from longplay.ops.api import frames  # pandas is slow to import.

        return frames.of_structs(scorecard.Scorecard, [self])

    def __repr__(self) -> str:
        return f"Scorecard({', '.join(f'{name}={value!r}' for name, value in self._shown().items())}, ...)"

    def _repr_html_(self) -> str:
        shown = self._shown()
        rest = {name: value for name, value in msgspec.structs.asdict(self).items() if name not in shown}
        return f"{_table(shown)}<details><summary>All other fields</summary>{_table(rest)}</details>"

    def _shown(self) -> dict[str, object]:
        """The main fields. A run that is not valid always says why."""
        names = _HEADLINE if self.valid else (*_HEADLINE, "invalid_reasons")
        return {name: getattr(self, name) for name in names}


def _table(fields: dict[str, object]) -> str:
    def row(name: str, value: object) -> str:
        text = str(value)
        text = f"{text[:_LONGEST_VALUE]}..." if len(text) > _LONGEST_VALUE else text
        return f'<tr><th>{name}</th><td style="text-align: left">{html.escape(text)}</td></tr>'

    # Without these classes, a notebook would typeset the text between two dollar signs as a formula.
    rows = "".join(row(name, value) for name, value in fields.items())
    return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table>'
