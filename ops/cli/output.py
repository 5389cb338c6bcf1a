"""Results on standard output, for people and for programs."""

import logging
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from longplay.projections.formatting import cost, counted, money, no_cap, number, resumption
from longplay.schemas.text import one_line, storable

if TYPE_CHECKING:
    from longplay.projections.scorecard import Scorecard
    from longplay.schemas.events import RunStarted


_RESULTS = {True: ", a win", False: ", a loss", None: ""}


def print_json(value: Any, indent: int = 2) -> None:
    plain = storable(msgspec.to_builtins(value, enc_hook=str, str_keys=True))
    data = msgspec.json.encode(plain)
    sys.stdout.buffer.write((msgspec.json.format(data, indent=indent) if indent else data) + b"\n")
    sys.stdout.buffer.flush()


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], header: bool = True, width: int = 400
) -> None:
    """Plain columns that are never cut to the terminal's width, so that ids can be copied and piped."""
    cells = [
        [one_line(str(cell), width) for cell in row] for row in ([columns] if header else []) + list(rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(size) for cell, size in zip(row, widths, strict=True)).rstrip())


def plain(text: str) -> str:
    """A model's lines, with nothing that a terminal would act on."""
    lines = text.expandtabs().splitlines()
    return "\n".join(
        "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in line) for line in lines
    )


def warn_of_no_cap(what: str, starts: Iterable["RunStarted"]) -> None:
    """On standard error, however quiet the command is."""
    if warning := no_cap(what, (model for start in starts for model in (start.model, start.fallback))):
        logging.getLogger("longplay").warning("%s", warning)


def duration(seconds: float | None) -> str:
    return "unknown" if seconds is None else f"{number(seconds)} s"


def print_scorecard(card: "Scorecard") -> None:
    tokens = card.tokens
    basis = {"final": "", "so_far": " so far", "last_valid_sample": " (from the last valid sample)"}
    seed = f"seed {card.seed}" if card.seeded else "cannot be seeded"
    results = _counts(card.tool_results) or "none"
    rows = [
        ("Run", card.run),
        ("Game", f"{card.build}, scenario {card.scenario}, {seed}"),
        ("Model", card.model + ("" if card.is_model else " (not a model)")),
        ("Ending", f"{card.ending} ({card.outcome}). {card.detail}" if card.ending else card.status),
        ("Valid", "yes" if card.valid else f"no. {_why_invalid(card)}".removesuffix(". ")),
        ("Score", number(card.score) + basis[card.score_basis] + _RESULTS[card.won]),
        (
            "Time",
            f"{duration(card.real_seconds)} real"
            + f", {duration(card.game_seconds)} in the game" * (card.game_seconds is not None),
        ),
        (
            "Turns",
            f"{card.turns}, with {counted(card.tool_calls, 'tool call')} ({results})",
        ),
    ]
    if card.is_model:
        used = f"{number(tokens.input)} input, {number(tokens.cache_read)} cache read, "
        rows.append(
            ("Tokens", f"{used}{number(tokens.cache_write)} cache write, {number(tokens.output)} output")
        )
        rows.append(("Cost", cost(card)))
    notes = {
        "Decisions": _counts(card.decisions) * (card.decisions.keys() != {card.model}),
        "Context": f"held to {number(card.context_limit)} tokens by the window" * bool(card.context_limit),
        "Outages": duration(card.outage_seconds) * bool(card.outage_seconds),
        "Recovery": _counts(
            {"resumes": card.resumes, "restores": card.restores, "watchdog trips": card.watchdog_trips}
        ),
        "Rollbacks": f"{card.rollbacks}, undoing {duration(card.rolled_back_seconds)}" * bool(card.rollbacks),
        "Delays": f"reply {number(card.latency_ms)} ms, sight to action {number(card.observation_age_ms)} ms"
        * (card.observation_age_ms is not None),
        "Debriefing": money(card.debrief_cost_usd) * (card.debrief_cost_usd != 0),
        "Fork": f"of {card.parent.run}, from turn {card.parent.turn}" if card.parent else "",
        "Assists": "; ".join(card.assists),
        "Assisted calls": _counts(card.assisted_calls),
        "Interventions": " | ".join(card.interventions),
        "Fingerprint": card.fingerprint,
        "Next": resumption(card).advice if card.outcome in ("stopped", "infrastructure") else "",
    }
    print_table((), rows + [(label, text) for label, text in notes.items() if text], header=False)


def _why_invalid(card: "Scorecard") -> str:
    """The ending has a row of its own."""
    return " ".join(why for why in card.invalid_reasons if not (card.ending and why.startswith(card.ending)))


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items() if count)
