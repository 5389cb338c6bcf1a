"""Printing: results go to standard output, as words or as JSON, and remarks to standard error."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import msgspec

from longplay.ops.display.text import table_lines
from longplay.projections import agent_formatting, milestone_formatting
from longplay.projections.formatting import UNKNOWN, cost, counted, money, number, player, resumption
from longplay.projections.scorecard import Scorecard
from longplay.schemas.text import storable

NO_RUNS = "No runs yet. Try: longplay run trek --model baseline:script"
_SCORE_BASES = {"final": "", "so_far": " so far", "last_valid_sample": " (from the last valid sample)"}
_RESULTS = {True: ", a win", False: ", a loss", None: ""}


def say(text: str) -> None:
    """Prints a remark that is no part of the result."""
    print(text, file=sys.stderr, flush=True)


def complain(problem: object) -> None:
    """Prints a problem that does not end the command."""
    say(f"longplay: {problem}")


def print_json(value: Any, indent: int = 2) -> None:
    data = msgspec.json.encode(storable(msgspec.to_builtins(value, enc_hook=str, str_keys=True)))
    if indent:
        data = msgspec.json.format(data, indent=indent)
    sys.stdout.buffer.write(data + b"\n")
    sys.stdout.buffer.flush()


def print_result(value: Any, words: str, as_json: bool) -> None:
    """Prints `value` for a program, or else `words` for a person."""
    if as_json:
        print_json(value)
    else:
        print(words)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]], width: int = 400) -> None:
    for line in table_lines(columns, rows, width):
        print(line)


def print_fields(fields: Mapping[str, str]) -> None:
    """Prints each text that is not empty beside its label."""
    print_table((), [(label, text) for label, text in fields.items() if text])


def printable(text: str) -> str:
    """A model's lines, with nothing that a terminal would act on."""

    def harmless(character: str) -> str:
        if character.isprintable():
            return character
        return " " if character.isspace() else "?"

    return "\n".join("".join(map(harmless, line)) for line in text.expandtabs().splitlines())


def duration(seconds: float | None) -> str:
    return "unknown" if seconds is None else f"{number(seconds)} s"


def local_time(ms: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(ms / 1000))


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def print_scorecard(card: Scorecard, as_json: bool = False) -> None:
    if as_json:
        print_json(card)
    else:
        stones = zip(chain(["Milestones"], repeat("")), milestone_formatting.lines(card), strict=False)
        rows = (*_results(card).items(), *stones, *_remarks(card).items())
        print_table((), [(label, text) for label, text in rows if text])


def _results(card: Scorecard) -> dict[str, str]:
    """The first rows of a scorecard."""
    seed = f"seed {card.seed}" if card.seeded else "cannot be seeded"
    # The ending has a row of its own.
    reasons = [why for why in card.invalid_reasons if not (card.ending and why.startswith(card.ending))]
    calls = f"{counted(card.tool_calls, 'tool call')} ({_counts(card.tool_results) or 'none'})"
    rows = {
        "Run": card.run,
        "Game": f"{card.build}, scenario {card.scenario}, {seed}",
        "Model": player(card.model),
        **(agent_formatting.facts(card.agent) if card.agent else {}),
        "Ending": f"{card.ending} ({card.outcome}). {card.detail}" if card.ending else card.status,
        "Valid": "yes" if card.valid else f"no. {' '.join(reasons)}".removesuffix(". "),
        "Score": number(card.score) + _SCORE_BASES[card.score_basis] + _RESULTS[card.won],
        "Won at": milestone_formatting.moment(card.won_at, card) if card.won_at else "",
        **_anchors(card),
        "Time": f"{duration(card.real_seconds)} real",
        "Turns": f"{card.turns}, with {calls}",
    }
    if card.game_seconds is not None:
        rows["Time"] += f", {duration(card.game_seconds)} in the game"
    if card.requests is None:
        rows["Tokens"] = rows["Cost"] = UNKNOWN
    elif card.is_model:
        rows["Tokens"] = (
            f"{number(card.tokens.input)} input, {number(card.tokens.cache_read)} cache read, "
            f"{number(card.tokens.cache_write)} cache write, {number(card.tokens.output)} output"
        )
        if card.unpriced_requests and None not in (card.cost_usd, card.tokens.input):
            rows["Tokens"] = f"at least {rows['Tokens']}"  # A request was cut off before its count came.
        rows["Cost"] = cost(card)
    return rows


def _anchors(card: Scorecard) -> dict[str, str]:
    """The floor, the reference and the score's place between them, where they are known."""
    known = {"Floor": card.floor, "Reference": card.reference}
    rows = {name: f"{number(one.value)} ({one.source})" for name, one in known.items() if one}
    if card.normalised_score is not None:
        rows["Normalised"] = (
            f"{card.normalised_score:z.2f}, where the scenario's floor is 0 and its reference 1"
        )
    return rows


def _remarks(card: Scorecard) -> dict[str, str]:
    """The rows that only some scorecards have."""
    rows = {}
    if card.decisions.keys() != {card.model}:
        rows["Decisions"] = _counts(card.decisions)
    if card.context_limit:
        rows["Context"] = f"held to {number(card.context_limit)} tokens by the window"
    if card.outage_seconds:
        rows["Outages"] = duration(card.outage_seconds)
    recoveries = {"resumes": card.resumes, "restores": card.restores, "watchdog trips": card.watchdog_trips}
    rows["Recovery"] = _counts(recoveries)
    if card.rollbacks:
        rows["Rollbacks"] = f"{card.rollbacks}, undoing {duration(card.rolled_back_seconds)}"
    if card.observation_age_ms is not None:
        age = number(card.observation_age_ms)
        rows["Delays"] = f"reply {number(card.latency_ms)} ms, sight to action {age} ms"
    if card.debrief_cost_usd != 0:
        rows["After the end" if card.agent else "Debriefing"] = money(card.debrief_cost_usd)
    if card.parent:
        rows["Fork"] = f"of {card.parent.run}, from {card.parent.place}"
        if card.parent.clock is not None:
            rows["Fork"] += f", after {number(card.parent.clock)} game seconds"
    if card.view != "full":
        rows["View"] = card.view
    rows["Assists"] = "; ".join(card.assists)
    rows["Assisted calls"] = _counts(card.assisted_calls)
    rows["Interventions"] = " | ".join(card.interventions)
    rows["Fingerprint"] = card.fingerprint
    if was_cut_short(card):
        rows["Next"] = resumption(card).advice
    return rows


def was_cut_short(card: Scorecard) -> bool:
    return card.outcome in ("stopped", "infrastructure")


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items() if count)
