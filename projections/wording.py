"""Figures and calls as every display writes them."""

from typing import Any

import msgspec

from longplay.schemas.events import PlanEnded
from longplay.schemas.text import one_line

UNKNOWN = "unknown"


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if abs(value) >= 1e15:
        return f"{value:.3g}" if abs(value) < 1e300 else "vast"
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def stat(name: str, value: float | None) -> str:
    """A year's digits are not grouped."""
    return number(value).replace(",", "") if name.rpartition("_")[2] == "year" else number(value)


def money(usd: float | None) -> str:
    return UNKNOWN if usd is None else f"${usd:,.4f}" if 0 < usd < 1 else f"${usd:,.2f}"


def clock(seconds: float | None) -> str:
    """As in 1:05 or 13:00:00."""
    if seconds is None:
        return UNKNOWN
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def resume_command(run: str, ending: str | None) -> str:
    return f"longplay resume {run}" + " --max-cost USD" * (ending == "cost_cap")


def arguments(written: str) -> str:
    """`x=12 y=40`, or a lone text by itself. What is not an object stays as the model wrote it."""
    try:
        given = msgspec.json.decode(written, type=dict[str, Any])
        if len(given) == 1 and isinstance(lone := next(iter(given.values())), str):
            return lone
        return " ".join(f"{key}={msgspec.json.encode(value).decode()}" for key, value in given.items())
    except (ValueError, RecursionError):
        return written


def plan_report(ended: PlanEnded) -> str:
    lines = [f"The executor handed back. {ended.reason}"]
    for place, item in enumerate(ended.items, 1):
        outcome = (
            "done" + f" {item.times} times" * (item.times > 1)
            if item.times
            else "was there already"
            if item.stood
            else "never managed"
            if item.problem or item.waited
            else "not reached"
        )
        waits = "".join(f", waited {seconds:g} s for {what}" for what, seconds in item.waited.items())
        call = one_line(f"{item.tool} {arguments(item.arguments)}", 120)
        name = "Emergency" if item.emergency else f"Step {place}"
        lines.append(f"{name}, {call}: {outcome}{waits}. {item.problem}".strip())
    return "\n".join(lines)
