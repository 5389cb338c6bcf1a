"""The `Game` of a registered environment. Its tools, guide and score follow from a survey of it."""

import copy
import json
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from longplay.producers import game_files
from longplay.producers.backends.gym import actions
from longplay.producers.backends.gym.episode import Episode
from longplay.producers.backends.gym.game import SNAPSHOT_SECONDS, EnvironmentGame, versions
from longplay.producers.backends.gym.registered import stats
from longplay.producers.backends.gym.registered.making import Recipe
from longplay.producers.backends.gym.registered.survey import Survey, survey
from longplay.producers.game import Tool
from longplay.projections.benchmark import digest
from longplay.schemas.errors import UsageError
from longplay.schemas.game import GameSpec, Scenario, Score

_RENDER_MODES = ("rgb_array", "ansi", "none")
# These are no TOML, so they come as texts. An environment would take the text "False" for true.
_AS_IN_PYTHON = {"True": True, "False": False, "None": None}
_IN_WORDS = "the observation and the reward in words"
_GUIDE = """You are playing one episode of the Gymnasium environment {id}. It moves only when you make a step.
`act` makes one step. `repeat` and `sequence` make several, and each of those counts as a step too."""
_STATE = "Each result gives the step's number, your total reward, and the observation."
_SCREEN = "Each result shows only what the environment draws or says. You are not told your reward."
_DOES_NOT_REPEAT = (
    "It does not repeat from its seed, or drawing it changes it. So it takes no seed, and `verify` cannot "
    "check the score."
)
_CANNOT_BE_COPIED = " It cannot be copied either, so a stop or a crash ends the run."
_DESCRIPTION = "This is how its authors describe it with its usual settings:"


class GymGame(EnvironmentGame):
    """The game `gym:[MODULE:]ENV_ID`. Making one imports nothing."""

    tried = "the real environment"
    players = {"idle": actions.idle}

    def __init__(self, reference: str, folder: Path) -> None:
        self.recipe = Recipe.of(reference, str(folder.absolute()))
        self.name, self.title = self.recipe.name, self.recipe.id

    def configured(self, options: Mapping[str, Any]) -> Self:
        """This game with keyword arguments for `gymnasium.make`, and perhaps `action_names`."""
        options = {name: _AS_IN_PYTHON.get(str(value), value) for name, value in options.items()}
        if (options.get("render_mode") or "none") not in _RENDER_MODES:
            raise UsageError(f"render_mode must be one of {', '.join(_RENDER_MODES)}. No window is opened.")
        limit = options.get("max_episode_steps", 1)
        if type(limit) is not int or limit < 1:
            raise UsageError(f"max_episode_steps cannot be {limit!r}. Give a whole number, at least 1.")
        try:
            json.dumps(options, allow_nan=False)
        except (TypeError, ValueError):
            raise UsageError("A game option is a date, or no finite number. Give a plain value.") from None
        game = copy.copy(self)
        vars(game).pop("_survey", None)
        game.recipe = replace(self.recipe, options=dict(options))
        return game

    @cached_property
    def _survey(self) -> Survey:
        versions("gym", ["gymnasium"])
        return survey(self.recipe)

    @property
    def tools(self) -> Sequence[Tool]:  # type: ignore[override]
        return actions.action_tools(self._survey.actions)

    @property
    def pictures(self) -> bool:  # type: ignore[override]
        return self._survey.pictures

    @property
    def snapshot_seconds(self) -> float | None:  # type: ignore[override]
        if not self._survey.copies:
            return None
        return SNAPSHOT_SECONDS if self._survey.repeats else 0

    def files(self) -> Sequence[Path]:
        return [Path(file) for file in self._survey.files]

    def describe(self) -> GameSpec:
        found = self._survey
        goal = f"Earn as much reward as you can in one episode, of at most {found.limit} steps."
        scenario = Scenario("episode", goal, _score(found), needs_vision=found.needs_vision)
        return self.spec(
            self._build(),
            self._guide(_STATE),
            [scenario],
            seeded=found.repeats,
            restores="inputs" if found.repeats or found.copies else "never",
            moves=actions.moves(found.actions),
            guides={"screen": self._guide(_SCREEN)},
            assists=(_IN_WORDS,),
            assist_views={_IN_WORDS: "state"},
            cautions=() if found.repeats else (_DOES_NOT_REPEAT + _CANNOT_BE_COPIED * (not found.copies),),
            rules={"picture_every_turn": found.needs_vision},
        )

    def stat_names(self, scenario: str) -> Collection[str]:
        return stats.NAMES

    def begin(self, scenario: Scenario, seed: int) -> Episode:
        from longplay.producers.backends.gym.registered.episode import GymEpisode

        # The runs of one that does not repeat count as independent, so they must not share a seed.
        return GymEpisode(self.recipe, seed if self._survey.repeats else None)

    def _build(self) -> str:
        options = game_files.shown_options(self.recipe.options)
        hashes = [game_files.hash_of(Path(file)) for file in self._survey.data]
        data = [f"data #{digest(hashes)}"] if hashes else []
        doubt = [] if self._survey.repeats else ["does not repeat from its seed"]
        return ", ".join([self.recipe.id, *self._survey.packages, *options, *data, *doubt])

    def _guide(self, results: str) -> str:
        description = [_DESCRIPTION, self._survey.description] if self._survey.description else []
        return "\n\n".join([f"{_GUIDE.format(id=self.recipe.id)}\n{results}", *description])


def _score(found: Survey) -> Score:
    """Where idling costs reward, a player that stops early must not beat one that idles to the end."""
    whole, at_the_end = found.idle_losses
    charges = {
        "unplayed": (whole, f"{whole:g} times the share of its steps that are left"),
        "unfinished": (at_the_end, f"{at_the_end:g} for leaving it unfinished"),
    }
    description = "The sum of the episode's rewards."
    if told := " and ".join(words for loss, words in charges.values() if loss):
        description += f" If play stops before the episode ends, you also lose {told}."
    return Score(description, {"reward": 1} | {stat: -loss for stat, (loss, _) in charges.items() if loss})
