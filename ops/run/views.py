"""A game as one view offers it, and the players that can play it so."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from longplay.producers.agent.guide_editing import SENTENCE_END, names_any, without_sentences
from longplay.producers.host.tool_runner import own_tools
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec, ToolSpec, View, is_in_view
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import AssistRules

_FOR_ANY_VIEW = ("idle", "random")  # These baselines read nothing, and call no helper.


def as_played(spec: GameSpec, rules: AssistRules) -> GameSpec:
    """The spec of a run, which has only what its rules give the player. Raises if that cannot be played."""
    view = rules.view
    own = {tool.name: tool.spec() for tool in own_tools(spec, rules.plan_mode, view)}
    offered = {tool.name: tool for tool in spec.tools if is_in_view(tool.view, view)} | own
    absent = _absent(spec, view)
    if view != "full" and not any(tool.effect == "acts" for tool in offered.values()):
        raise UsageError(
            f"{spec.title} has no plain input, so it cannot be played with --view {view}. Use --view full, "
            "or say which of its tools that view offers: see `longplay manual views`."
        )
    guide = spec.guides.get(view, spec.guide)
    return replace(
        spec,
        guide=without_sentences(guide, lambda words: names_any(words, absent)) if absent else guide,
        guides={},
        tools=tuple(_described(tool, absent) for tool in offered.values()),
        moves=tuple(move for move in spec.moves if move[0] in offered),
        resources=() if view == "screen" else spec.resources,
        reflexes=spec.reflexes if view == "full" else (),
    )


def assists_in(spec: GameSpec, view: View) -> tuple[str, ...]:
    """The game's assists that a player has in this view."""
    return tuple(one for one in spec.assists if is_in_view(spec.assist_views.get(one, "screen"), view))


def check_player(model: ModelSettings, spec: GameSpec, view: View) -> None:
    """Raises if the view lacks what the player needs. `spec` is the whole game's."""
    has_only_pictures = view == "screen" and spec.pictures
    if has_only_pictures and model.is_model and not model.vision:
        raise UsageError(
            f"With --view screen, {spec.title} gives only screenshots, which {model.label} does not get. "
            "Use --view state, or a model that has vision."
        )
    absent = _absent(spec, view)
    baseline = re.sub(r"^random:\d+$", "random", model.model) if model.provider == "baseline" else None
    if baseline == "random" and spec.moves and all(tool in absent for tool, _ in spec.moves):
        raise UsageError(f"{model.name} makes moves that --view {view} leaves out. Use --view full.")
    is_script = baseline is not None and baseline not in _FOR_ANY_VIEW
    if is_script and (has_only_pictures or absent):
        raise UsageError(
            f"{model.name} may need what --view {view} leaves out of {spec.title}. "
            "Use --view full, or baseline:idle or baseline:random."
        )


def _absent(spec: GameSpec, view: View) -> list[str]:
    return [tool.name for tool in spec.tools if not is_in_view(tool.view, view)]


def _described(tool: ToolSpec, absent: Sequence[str]) -> ToolSpec:
    """The tool, without what its description goes on to say of absent tools."""
    if not names_any(tool.description, absent):
        return tool
    purpose, *others = SENTENCE_END.split(tool.description)
    kept = (words for words in others if not names_any(words, absent))
    return replace(tool, description=" ".join([purpose, *kept]))
