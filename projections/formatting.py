"""Formatting of figures and calls, so that every display writes them alike."""

import shlex
from collections.abc import Iterable
from typing import Any

import msgspec

from longplay.projections.scorecard import Scorecard
from longplay.schemas.endings import counts
from longplay.schemas.events import ContextLimited, PlanEnded, PlanItem
from longplay.schemas.game import is_year
from longplay.schemas.model import ModelSettings, is_model, is_rerun
from longplay.schemas.script import DIFFERED, RAN_OUT
from longplay.schemas.text import one_line

UNKNOWN = "unknown"


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if abs(value) >= 1e15:
        return f"{value:.3g}" if abs(value) < 1e300 else "vast"
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def stat(name: str, value: float | None) -> str:
    """A stat's value. The digits of a year are not grouped."""
    return number(value).replace(",", "") if is_year(name) else number(value)


def money(usd: float | None) -> str:
    if usd is None:
        return UNKNOWN
    return f"${usd:,.4f}" if 0 < usd < 1 else f"${usd:,.2f}"


def at_least(usd: float | None, is_partial: object) -> str:
    """A cost in little room. One that leaves out unpriced requests is marked as a lower bound."""
    return f"\u2265 {money(usd)}" if is_partial and usd is not None else money(usd)


def clock(seconds: float | None) -> str:
    """A span of time, as in 1:05 or 13:00:00."""
    if seconds is None:
        return UNKNOWN
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def counted(count: int, noun: str) -> str:
    """A number with its noun, as in 1 turn or 2 turns."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def player(name: str) -> str:
    """A player's name, which says if it is not a model."""
    return name if is_model(name) else f"{name} (not a model)"


class Resumption(msgspec.Struct, frozen=True):
    """Whether a run can go on, and how."""

    obstacle: str | None  # Why `longplay resume` refuses it, whatever the flags.
    command: str | None  # What goes on with it. None if nothing does, or if that is up to its series.
    advice: str  # Either of them, in whole sentences.


def resumption(card: Scorecard) -> Resumption:
    """For a run that is still playing, this says what will hold once it is stopped."""
    obstacle = _obstacle(card)
    if card.series and not (card.imported or card.replaced_by or (card.ending and counts(card.ending))):
        lost = obstacle or (card.status == "finished" and card.outcome == "infrastructure")
        plan = "plays a new run in its place" if lost else "goes on with it"
        advice = f"Its series, {card.series.series}, {plan} when `longplay series` runs."
        return Resumption(obstacle, None, f"{obstacle} {advice}" if obstacle else advice)
    if obstacle:
        return Resumption(obstacle, None, obstacle)
    command = f"longplay resume {card.run}"
    if card.agent and not card.agent.started:
        command = connecting_command(card.run, card.game, card.agent.name, card.agent.model)
    if card.ending == "cost_cap" or (card.max_cost and (card.spent_usd or 0) >= card.max_cost):
        command += " --max-cost USD"
    if card.ending == "timed_out":
        command += " --request-timeout SECONDS"
    if card.ending == "context_full":
        command += " --context-tokens N --max-output-tokens N"
    in_python = (
        f", or `longplay.play` with run_id={card.run!r}" if card.agent and not card.agent.started else ""
    )
    return Resumption(None, command, f"To go on: {command}{in_python}")


def connecting_command(run: str, game: str, agent: str, model: str | None) -> str:
    """The command with which an agent that connects by itself goes on with its run."""
    of_model = ["--model", model] if model else []
    if model and ":" in model:  # The meter needs an address.
        of_model += ["--port", "0"]
    return shlex.join(["longplay", "mcp", game, "--agent", agent, *of_model, "--run-id", run])


def _obstacle(card: Scorecard) -> str | None:
    if card.imported:
        why = (
            f"it was imported from {card.imported}, whose logs hold neither the requests as sent nor the game"
        )
    elif card.ending and counts(card.ending):
        why = f"it is complete ({card.ending})"
    elif is_rerun(card.model) and card.detail.startswith((RAN_OUT, DIFFERED)):
        why = "it has followed its original as far as it can"
    elif card.replaced_by:
        why = f"its series has replaced it with {card.replaced_by}"
    elif card.damage:
        why = "its log has lost events"
    elif not card.restorable:
        why = f"its game, {card.game}, cannot be restored once it has closed"
    else:
        return None
    return f"Run {card.run} cannot be resumed: {why}."


def cost(card: Scorecard) -> str:
    """What was billed, and the most that the run can have cost if some requests brought no bill."""
    if not card.unpriced_requests:
        return money(card.cost_usd)
    most = "" if card.spent_usd is None else f", so up to {money(card.spent_usd)} in all"
    return f"{money(card.cost_usd)} ({counted(card.unpriced_requests, 'request')} unpriced{most})"


def no_cap(what: str, models: Iterable[ModelSettings | None]) -> str | None:
    """The warning for a run or a series that has no cap. None if all its models are free."""
    prices = dict.fromkeys(_price(model) for model in models if model and not model.is_free)
    if not prices:
        return None
    return f"{what} has no cost cap. {' '.join(prices)} --max-cost USD sets a cap."


def _price(model: ModelSettings) -> str:
    name = one_line((model.metered or model).label, 80)
    if model.prices is None:
        return f"The price of {name} is {UNKNOWN}."
    first, *dearer = model.prices.tiers
    more = f", and more above {dearer[0].above:,} tokens a request" if dearer else ""
    return f"{name} costs ${first.input:g} for a million input tokens and ${first.output:g} for output{more}."


def arguments(written: str) -> str:
    """A call's arguments as `x=12 y=40`, or a lone text by itself. What is no object stays as written."""
    try:
        given = msgspec.json.decode(written, type=dict[str, Any])
        if len(given) == 1 and isinstance(lone := next(iter(given.values())), str):
            return lone
        return " ".join(f"{key}={msgspec.json.encode(value).decode()}" for key, value in given.items())
    except (ValueError, RecursionError):
        return written


def limited(limit: ContextLimited) -> str:
    """A sentence on a limit that a server has shown."""
    most = f"{limit.tokens:,} tokens" if limit.tokens else counted(limit.pictures or 0, "screenshot")
    return f"Requests{' to the fallback' if limit.fallback else ''} are kept to {most}. {limit.reason}"


def _outcome(item: PlanItem) -> str:
    if item.times > 1:
        return f"done {item.times} times"
    if item.times:
        return "done"
    if item.stood:
        return "was there already"
    return "never managed" if item.problem or item.waited else "not reached"


def plan_report(ended: PlanEnded) -> str:
    """What the model is told of a plan that has ended."""
    lines = [f"The executor handed back. {ended.reason}"]
    for place, item in enumerate(ended.items, 1):
        waits = "".join(f", waited {seconds:g} s for {what}" for what, seconds in item.waited.items())
        call = one_line(f"{item.tool} {arguments(item.arguments)}", 120)
        name = "Emergency" if item.emergency else f"Step {place}"
        lines.append(f"{name}, {call}: {_outcome(item)}{waits}. {item.problem}".strip())
    return "\n".join(lines)
