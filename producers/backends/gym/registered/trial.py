"""The process in which an environment is tried. Trial 1 draws and copies it, and trial 2 plays it idly."""

import contextlib
import hashlib
import importlib.metadata
import inspect
import math
import os
import random
import re
import sys
from typing import Any

import msgspec
from msgspec.structs import replace

from longplay.producers.backends.gym import snapshots
from longplay.producers.backends.gym.actions import Actions, Choices
from longplay.producers.backends.gym.episode import Episode, StepError, cause_of
from longplay.producers.backends.gym.registered.episode import GymEpisode
from longplay.producers.backends.gym.registered.making import Recipe
from longplay.producers.backends.gym.registered.own_files import FileWatch
from longplay.producers.backends.gym.registered.survey import Survey
from longplay.schemas.errors import UsageError
from longplay.schemas.events import EnvAction
from longplay.schemas.text import clip

MODEL_FACING = False
_SEEDS = range(1, 6)
_RANDOM_STEPS = 300  # In all.
_COPIED_STEPS = 50  # For which a copy is compared with its original.
_DRAWN_STEPS = 3  # Of each episode.
_IDLE_STEPS = 1000  # Of one episode. No other is begun after half as many in all.
_DESCRIPTION_BYTES = 6000
_FOR_PROGRAMMERS = re.compile(
    r"^#+ *(Arguments|Credits|Information|Observation Encoding|References|Registered|Vectori|Version)"
    r".*?(?=^## |\Z)",
    re.MULTILINE | re.DOTALL,
)


def try_out(recipe: Recipe, is_first: bool) -> Survey:
    with contextlib.closing(GymEpisode(recipe, _SEEDS[0])) as episode:
        env, untold = episode.env, episode.untold()
        if untold and not episode.has_picture:
            raise UsageError(
                f"{recipe.id} cannot be shown: it draws no picture, and its {untold[0]} is not text or a few "
                "numbers. Register it with an ObservationWrapper."
            )
        needs_vision = bool(untold) and not episode.ansi()
    trace = _trace(recipe, draws=is_first)
    return Survey(
        episode.actions,
        _packages(recipe, env) if is_first else (),
        _description(type(env.unwrapped)),
        env.spec.max_episode_steps,
        episode.has_picture,
        needs_vision,
        (0, 0) if is_first else _idle_losses(recipe),
        trace,
        repeats=not env.spec.nondeterministic,
        copies=is_first and all(_can_be_copied(recipe, after) for after in (0, _DRAWN_STEPS)),
    )


def _trace(recipe: Recipe, draws: bool) -> str:
    """A hash of every observation and reward of some random play."""
    trace, chance, left = hashlib.sha256(), random.Random(0), _RANDOM_STEPS
    for seed in _SEEDS:
        with contextlib.closing(GymEpisode(recipe, seed)) as episode:
            trace.update(episode.digest().encode())
            while left and not episode.over:
                if draws and episode.steps < _DRAWN_STEPS:
                    episode.text()
                    episode.picture()
                episode.step(_random_action(episode.actions, chance))
                trace.update(episode.digest().encode())
                left -= 1
        if not left:
            break
    return trace.hexdigest()


def _can_be_copied(recipe: Recipe, after: int) -> bool:
    """Whether a snapshot after some steps does all that its original does, in another episode's place."""
    with contextlib.closing(GymEpisode(recipe, _SEEDS[0])) as original:
        actions = original.actions
        _course(original, actions, after)  # This draws it, and a renderer may be what cannot be copied.
        try:
            snapshot = snapshots.dump(original)
        except Exception:  # noqa: BLE001 - Pickling runs the environment's own code.
            return False
        expected = _course(original, actions, _COPIED_STEPS)
    try:
        with contextlib.closing(GymEpisode(recipe, _SEEDS[1])):
            copy = snapshots.load(snapshot)
        with contextlib.closing(copy):
            return _course(copy, actions, _COPIED_STEPS) == expected
    except Exception:  # noqa: BLE001 - So does loading, and a copy that lacks something breaks later.
        return False


def _course(episode: Episode, actions: Actions, steps: int) -> list[Any]:
    """What an episode shows now, and the digest after each of some random steps."""
    chance = random.Random(0)
    course: list[Any] = [episode.text(), episode.picture()]
    for _ in range(steps):
        if not episode.over:
            episode.step(_random_action(actions, chance))
            course.append(episode.digest())
    return course


def _random_action(actions: Actions, chance: random.Random) -> EnvAction:
    if isinstance(actions, Choices):
        return actions.start + chance.randrange(actions.count)
    draw: Any = chance.randint if actions.whole else chance.uniform
    return tuple(
        draw(near - 1 if low is None else low, near + 1 if high is None else high)
        for near, (low, high) in zip(actions.idle, actions.bounds, strict=True)
    )


def _idle_losses(recipe: Recipe) -> tuple[float, float]:
    """The worst loss of some idle episodes, and the most by which a last step lost more than any other."""
    whole, at_the_end, played = 0.0, 0.0, 0
    for seed in _SEEDS:
        with contextlib.closing(GymEpisode(recipe, seed)) as episode:
            action, rewards = episode.actions.logged(episode.actions.idle), []
            while episode.steps < _IDLE_STEPS and not episode.over:
                rewards.append(episode.step(action))
        whole = max(whole, -episode.total_reward * (1 if episode.over else episode.limit / episode.steps))
        if episode.over:
            at_the_end = max(at_the_end, min([0, *rewards[:-1]]) - rewards[-1])
        played += episode.steps
        if played > _IDLE_STEPS / 2:
            break
    is_slight = at_the_end < whole / 100  # A loss that only grows from step to step is no penalty.
    return _rounded_up(whole), 0 if is_slight else _rounded_up(at_the_end)


def _rounded_up(loss: float) -> float:
    """To one digit, so that no machine gets another."""
    if not loss:
        return 0
    power = math.floor(math.log10(loss))
    return float(f"{math.ceil(round(loss / 10**power, 6))}e{power}")


def _packages(recipe: Recipe, env: Any) -> tuple[str, ...]:
    """Gymnasium, and the packages of the named module, the environment's class and its wrappers."""
    layers = [env]
    while layers[-1] is not env.unwrapped:
        layers.append(layers[-1].env)
    modules = {recipe.module or "gymnasium"} | {
        kind.__module__ for one in layers for kind in type(one).__mro__
    }
    tops = {module.split(".")[0] for module in modules} - {"gymnasium", "longplay", *sys.stdlib_module_names}
    by_module = importlib.metadata.packages_distributions() if tops else {}
    names = sorted({name for top in tops for name in by_module.get(top, ())})
    return tuple(f"{name} {importlib.metadata.version(name)}" for name in ("gymnasium", *names))


def _description(kind: type) -> str:
    """The docstring of the environment's class, without its links and its sections for programmers."""
    text = _FOR_PROGRAMMERS.sub("", inspect.cleandoc(kind.__doc__ or ""))
    text = re.sub(r"!?\[([^]\n]*)\]\([^)\n]*\)", r"\1", re.sub(r"</?a\b[^>]*>", "", text))
    return clip(text.strip(), _DESCRIPTION_BYTES)


def _main(number: str) -> None:
    """Reads a recipe from the standard input, and writes a survey or an error to the standard output."""
    recipe = msgspec.json.decode(sys.stdin.buffer.read(), type=Recipe)
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # For all that the environment prints.
    answer: Survey | str
    try:
        watch = FileWatch(recipe)
        found = try_out(recipe, is_first=number == "1")
        answer = replace(found, files=watch.modules(), data=watch.data(), has_written=watch.has_written())
    except UsageError as error:
        answer = str(error)
    except Exception as error:  # noqa: BLE001 - The environment's own code.
        cause = error if isinstance(error, StepError) else cause_of(error)
        remedy = "Correct it, or check the game options."
        if "drawn" in str(cause):
            remedy = "Install what it needs, or play with --game-option render_mode=none."
        answer = f"{recipe.id} failed a trial. {cause} {remedy}"
    with output:
        output.write(msgspec.json.encode(answer))


if __name__ == "__main__":
    _main(sys.argv[1])
