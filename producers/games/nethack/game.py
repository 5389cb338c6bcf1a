"""NetHack as a game that the host can start, with a scenario for each of several characters."""

from collections.abc import Collection
from importlib import resources
from typing import cast

from longplay.producers.backends.gym.game import EnvironmentGame, versions
from longplay.producers.game import Launch
from longplay.producers.games.nethack import milestones, players
from longplay.producers.games.nethack.engine import Engine
from longplay.producers.games.nethack.episode import NetHackEpisode
from longplay.producers.games.nethack.keys import MOVE_KEYS
from longplay.producers.games.nethack.session import NetHackSession
from longplay.producers.games.nethack.tools import TOOLS
from longplay.schemas.errors import unknown
from longplay.schemas.game import GameSpec, Scenario, Score, View, Win

_CHARACTERS = {  # By scenario: as NLE takes it, and in words.
    "valkyrie": ("val-dwa-fem-law", "a lawful dwarven Valkyrie"),
    "monk": ("mon-hum-mal-neu", "a neutral human Monk"),
    "wizard": ("wiz-elf-mal-cha", "a chaotic elven Wizard"),
    "tourist": ("tou-hum-fem-neu", "a neutral human Tourist"),
    "random": ("@", "the character that the game picks"),
}
_MAX_TURNS = 2000
_SCORE = Score("NetHack's own score, which comes from experience, depth and gold.", {"score": 1})
_RANDOM_KEYS = (*MOVE_KEYS, ">", "s", ",", "e", "<ctrl-d>", "<enter>", "<esc>")
_ASSISTS: dict[str, View] = {
    "the map and questions in words": "state",
    "--More-- is read automatically": "state",
    "named commands": "full",
}


class NetHack(EnvironmentGame):
    """One life in NetHack 3.6."""

    name = "nethack"
    title = "NetHack"
    tried = "the real game, in NLE"
    tools = TOOLS
    players = {"idle": players.idle, "script": players.script}

    def describe(self) -> GameSpec:
        return self.spec(
            versions("nethack", ["nle"]),
            _guide(without="THE SCREEN"),
            self.list_scenarios(),
            guides={"screen": _guide(without="RESULTS")},
            moves=tuple(("keys", {"keys": key}) for key in _RANDOM_KEYS),
            progress="game_turns",
            assists=tuple(_ASSISTS),
            assist_views=_ASSISTS,
            rules={"max_repeats": 8},  # A move that does anything changes the game's turn or the screen.
        )

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return tuple(_scenario(name, who) for name, (_, who) in _CHARACTERS.items())

    def stat_names(self, scenario: str) -> Collection[str]:
        return milestones.STATS

    def begin(self, scenario: Scenario, seed: int) -> NetHackEpisode:
        if scenario.name not in _CHARACTERS:
            raise unknown("nethack scenario", scenario.name, _CHARACTERS)
        return NetHackEpisode(Engine(_CHARACTERS[scenario.name][0], seed))

    def open(self, launch: Launch) -> NetHackSession:
        return NetHackSession(
            lambda: cast(NetHackEpisode, self.episode(launch.scenario, launch.seed)), launch
        )


def _guide(without: str) -> str:
    """The guide, less the section with that heading."""
    sections = resources.files(__package__).joinpath("guide.md").read_text("utf-8").strip().split("\n\n")
    return "\n\n".join(section for section in sections if not section.startswith(without))


def _scenario(name: str, who: str) -> Scenario:
    goal = (
        f"As {who}, stay alive, grow strong and go deep. "
        "To win, bring up the Amulet of Yendor and offer it to your god."
    )
    win = Win("ascended", at_least=1)
    return Scenario(name, goal, _SCORE, max_turns=_MAX_TURNS, win=win, milestones=milestones.MILESTONES)


GAME = NetHack()
