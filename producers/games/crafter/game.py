"""Crafter as a game that the host can start. Its package is imported only then."""

from collections.abc import Collection
from importlib import resources

from longplay.producers.backends.gym import actions
from longplay.producers.backends.gym.episode import Episode
from longplay.producers.backends.gym.game import SNAPSHOT_SECONDS, EnvironmentGame, versions
from longplay.producers.games.crafter import milestones, script
from longplay.schemas.errors import unknown
from longplay.schemas.game import GameSpec, Scenario, Score

ACTIONS = actions.Choices(
    17,
    names=(
        *("noop", "move_left", "move_right", "move_up", "move_down", "do", "sleep"),
        *("place_stone", "place_table", "place_furnace", "place_plant"),
        *("make_wood_pickaxe", "make_stone_pickaxe", "make_iron_pickaxe"),
        *("make_wood_sword", "make_stone_sword", "make_iron_sword"),
    ),
)
_STEPS = {"survival": 10_000, "short": 500}  # By scenario.
_SCORE = Score("One point for each different achievement. A death takes none away.", {"achievements": 1})
_IN_WORDS = "the picture and the achievements in words"


class Crafter(EnvironmentGame):
    name = "crafter"
    title = "Crafter"
    tried = "the real game"
    pictures = True
    snapshot_seconds = SNAPSHOT_SECONDS
    tools = actions.action_tools(ACTIONS)
    players = {"script": script.play, "idle": actions.idle}

    def list_scenarios(self) -> tuple[Scenario, ...]:
        return tuple(
            Scenario(
                name,
                f"Unlock as many of the 22 achievements as you can in {steps} steps.",
                _SCORE,
                milestones=milestones.MILESTONES,
            )
            for name, steps in _STEPS.items()
        )

    def describe(self) -> GameSpec:
        return self.spec(
            versions("crafter", ["crafter", "opensimplex"]),  # The second lays out the world.
            (resources.files(__package__) / "guide.md").read_text(encoding="utf-8").strip(),
            self.list_scenarios(),
            moves=actions.moves(ACTIONS),
            assists=(_IN_WORDS,),
            assist_views={_IN_WORDS: "state"},
        )

    def stat_names(self, scenario: str) -> Collection[str]:
        return milestones.STATS

    def begin(self, scenario: Scenario, seed: int) -> Episode:
        from longplay.producers.games.crafter.episode import CrafterEpisode

        if scenario.name not in _STEPS:
            raise unknown("crafter scenario", scenario.name, _STEPS)
        return CrafterEpisode(seed, _STEPS[scenario.name])


GAME = Crafter()
