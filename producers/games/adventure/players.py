"""Adventure's baselines."""

from collections.abc import Sequence
from typing import Any

from longplay.producers.game import Move, Seen

MODEL_FACING = False

# To the diamonds, and back to the building with them.
_ROUTE = (
    *("enter", "take lamp", "light lamp", "xyzzy", "take rod", "pit", "down", "west", "wave rod", "west"),
    *("take diamonds", "east", "east", "up", "debris", "xyzzy", "drop diamonds"),
)


def _typed(reason: str, line: str) -> Move:
    return Move(reason, [("interact", {"text": line})])


def idle(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """Stays at the start, so that the game's turns pass. An empty line would not be one."""
    return _typed("Do nothing.", "no" if _is_asked(seen) else "nothing")


def script(seen: Sequence[Seen], memory: dict[str, Any]) -> Move:
    """Walks a fixed route, and then quits."""
    text = seen[-1].text if seen else ""
    if "really want to quit" in text:
        return _typed("The route has ended.", "yes")
    if _is_asked(seen):
        return _typed("Decline a hint, or another life.", "no")
    step = memory.get("step", 0)
    if "blocks your way" in text:
        step -= 1
    memory["step"] = step + 1
    return _typed("Follow the route.", _ROUTE[step] if step < len(_ROUTE) else "quit")


def _is_asked(seen: Sequence[Seen]) -> bool:
    return bool(seen) and seen[-1].text.removesuffix(">").rstrip().endswith("?")
