"""What each shipped game tells a model is true of that game, with vision and without."""

import functools
import json
import re
from importlib import resources

import pytest
from msgspec.structs import replace

from longplay.ops.config import plugins
from longplay.producers import games, guides, phrases
from longplay.producers.agent import text_only
from longplay.producers.backends.consolefile.game import ConsoleFileGame
from longplay.producers.backends.desktop.keys import Chord
from longplay.producers.backends.emulator import pad
from longplay.producers.backends.fields.definition import message_fields
from longplay.producers.backends.terminal.game import TerminalGame
from longplay.producers.backends.tomlgame.game import TomlGame
from longplay.producers.game import HARNESS_TOOLS
from longplay.producers.games.openttd import session as openttd
from longplay.producers.games.stronghold import observation
from longplay.producers.games.stronghold import session as stronghold
from longplay.producers.host.tool_runner import own_tools
from longplay.schemas.game import GameSpec
from longplay.schemas.model import ModelSettings
from support.written import started

GAMES = plugins.built_in_games()
POINTING = {"click", "drag"}
NEED_VISION = {
    "flood": {"click"},
    "ltris": set(),
    "micropolis": POINTING | {"key"},
    "openttd": POINTING | {"key", "move_view"},
    "pvz": {"click"},
    "stronghold": POINTING | {"key", "tile_at", "center_on", "go_to_tile", "save_view", "go_to_view"},
    "atari": set(),
    "efp": set(),
    "gb2048": set(),
    "pokemon-red": set(),
    "crafter": set(),
    "winemine": set(),
}
# Sentences for the person who sets the game up, and those of tools that need vision.
FOR_OTHERS = re.compile(
    r"data file|profile|title bar|`pixels\.|^Clicking |sample lacks|Not allowed to read|^A right click did"
    r"|No screenshot has a known|That pixel is not|^Use go_to_tile|^Name one with save_view|^Press "
    r"|^You are playing|^An observation also has"  # Guides.
)


@functools.cache
def spec_of(name):
    """With the host's tools. No game has to be installed, but for the emulator and trek."""
    game = plugins.find_game(name)
    if isinstance(game, TomlGame):
        guide, clock = guides.by_view(game.definition.guide)["full"], game.definition.clock is not None
    elif isinstance(game, ConsoleFileGame):
        guide, clock = f"{pad.guide(game.players_pad(), 60)}\n{game.about}{game.about_state}", True
    elif name in ("pvz", "openttd"):
        text = (resources.files(games) / name / "guide.md").read_text(encoding="utf-8")
        guide, clock = guides.by_view(text)["full"], True
    elif isinstance(game, TerminalGame):
        guide, clock = game.profile.guide, False
    else:
        guide, clock = (
            game.configured({"reader": ["x"]} if name == "stronghold" else {}).describe().guide,
            True,
        )
    spec = GameSpec(name, name, "", guide, (), (), clock, pictures=name in NEED_VISION)
    tools = tuple(tool.spec() for tool in (*own_tools(spec, plan_mode=True), *game.tools))
    return GameSpec(name, name, "", guide, tools, (), clock, pictures=spec.pictures)


def said(view):
    return "\n".join(
        [view.guide, *(f"{tool.description} {json.dumps(tool.parameters)}" for tool in view.tools)]
    )


@functools.cache
def sentences_of(name):
    """The fixed sentences of the game's own results and remedies."""
    game = plugins.find_game(name)
    texts = set(phrases.phrases(phrases.of_game(game))) - set(phrases.phrases(phrases.HOST))
    if isinstance(game, TomlGame):
        for tool in game.definition.tools.values():
            texts |= {tool.text, tool.failure, tool.remedy}
            texts |= {text for check in tool.checks for text in (check.otherwise, check.remedy)}
    texts = {re.sub(r"\{.*?\}", "", text) for text in texts}
    return [text for text in texts if re.match(r"[A-Z]\w* .*\.$", text) and not FOR_OTHERS.search(text)]


def shown_by(name):
    """The names that the game's observations and stats have, from their source."""
    game = plugins.find_game(name)
    if isinstance(game, TomlGame | ConsoleFileGame):
        file = game.definition
        return {*file.stats, *file.state, *(["messages"] if message_fields(file) else [])}
    return {text for text in phrases.phrases(phrases.of_game(game)) if text.isidentifier()}


@pytest.mark.heavy
@pytest.mark.parametrize("name", GAMES)
def test_every_name_in_a_guide_a_description_or_a_remedy_exists(name):
    spec = spec_of(name)
    tools = {*(tool.name for tool in spec.tools), *HARNESS_TOOLS}
    arguments = set(re.findall(r'"(\w+)"', json.dumps([tool.parameters for tool in spec.tools])))
    quoted = set(re.findall(r"`([a-z_]*[a-z])`", said(spec)))
    in_remedies = set(re.findall(r"\b[a-z]+_[a-z_]+\b", " ".join(sentences_of(name))))
    called = set(re.findall(r"(?i)\b(?:call|use|with) `(\w+)`", " ".join([spec.guide, *sentences_of(name)])))

    assert quoted - tools - arguments - shown_by(name) == set()
    assert in_remedies - tools - arguments == set()
    assert called - tools - arguments == set()


@pytest.mark.parametrize("name", ["openttd", "stronghold", "micropolis", "ltris"])
def test_key_names_exactly_the_keys_that_its_game_takes(name):
    policies = {"openttd": openttd.KEYS, "stronghold": stronghold.KEYS}
    policy = policies.get(name) or plugins.find_game(name).definition.key_policy()
    (key,) = (tool for tool in spec_of(name).tools if tool.name == "key")
    quoted = re.findall(r'"(.+?)"', key.description)

    for chord in quoted:
        policy.check(Chord.parse(chord))
    assert quoted == list(policy.allowed) and policy.typeable in key.description


def test_a_click_offers_only_the_buttons_that_its_game_takes():
    (click,) = (tool for tool in spec_of("micropolis").tools if tool.name == "click")

    assert click.parameters["properties"]["button"]["enum"] == ["left", "middle"]


def test_the_stats_that_strongholds_guide_names_are_stats():
    town = {"housing_cap": 8, "peasants_available": 1, "total_food": 9, "year": 1100}
    goods = dict.fromkeys(plugins.find_game("stronghold").data.goods, 0)
    sample = {"gold": 1, "population": 2, "popularity": 3, "settlement": town, "resources_by_name": goods}
    named = re.findall(r"`(\w+)`", re.search(r"can watch: (.*)", spec_of("stronghold").guide)[1])

    assert named and set(named) <= observation.stats_of(observation.parse(sample)).keys()


def without_vision(name):
    start = replace(started(), game=spec_of(name), model=ModelSettings("chat:m", vision=False))
    return text_only.of(start) or spec_of(name)


def needs_vision(name, text):
    """Where the text speaks of a picture, or sends its reader to a tool that is not offered."""
    patterns = [r"screenshot|picture|\bimage|\bas seen|\bpixel of"]
    for tool in NEED_VISION.get(name, ()):
        patterns += [
            f"`{tool}`",
            rf"\b{tool}\b" if "_" in tool else rf"(\b(with|with a|use|then)|,) {tool}\b",
        ]
    return re.findall("|".join(f"(?:{pattern})" for pattern in patterns), text, re.IGNORECASE)


@pytest.mark.parametrize("name", GAMES)
def test_a_model_without_vision_keeps_the_tools_that_play_and_hears_of_no_picture(name):
    view = without_vision(name)
    removed = {tool.name for tool in spec_of(name).tools} - {tool.name for tool in view.tools}

    assert removed == NEED_VISION.get(name, set())
    assert not needs_vision(name, said(view))
    for tool in view.tools:
        assert re.fullmatch(r"[A-Z].*\.", tool.description), tool


@pytest.mark.heavy
@pytest.mark.parametrize("name", GAMES)
def test_no_result_or_remedy_sends_a_model_to_a_picture_or_a_pixel_tool(name):
    assert sentences_of(name)
    assert [text for text in sentences_of(name) if needs_vision(name, text)] == []
