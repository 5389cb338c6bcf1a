"""The process in which an environment is tried. Trial 1 draws it, and trial 2 also plays it idly."""

import contextlib
import hashlib
import importlib.metadata
import inspect
import math
import random
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from longplay.producers import game_files
from longplay.producers.backends.gym.actions import Actions, Choices
from longplay.producers.backends.gym.episode import StepError
from longplay.producers.backends.gym.registered.episode import GymEpisode
from longplay.producers.backends.gym.registered.making import Recipe, cause_of
from longplay.producers.backends.gym.registered.survey import Survey
from longplay.schemas.errors import UsageError
from longplay.schemas.events import EnvAction
from longplay.schemas.text import clip

MODEL_FACING = False
_SEEDS = range(1, 6)
_RANDOM_STEPS = 300  # In all.
_DRAWN_STEPS = 3  # Of each episode.
_IDLE_STEPS = 1000  # Of one episode. No other is begun after half as many in all.
_DESCRIPTION_BYTES = 6000
_FOR_PROGRAMMERS = re.compile(
    r"^#+ *(Arguments|Credits|Information|Observation Encoding|References|Registered|Vectori|Version)"
    r".*?(?=^## |\Z)",
    re.MULTILINE | re.DOTALL,
)


def try_out(recipe: Recipe, is_first: bool) -> Survey:
    earlier = set(sys.modules)
    with contextlib.closing(GymEpisode(recipe, _SEEDS[0])) as episode:
        env, untold = episode.env, episode.untold()
        if untold and not episode.has_picture:
            raise UsageError(
                f"{recipe.id} cannot be shown: it draws no picture, and its {untold[0]} is not text or a few "
                "numbers. Register it with an ObservationWrapper."
            )
        needs_vision = bool(untold) and not episode.ansi()
    trace = _trace(recipe, draws=is_first)
    idle_loss = 0 if is_first else _idle_loss(recipe)
    files = _own_files(name for name in list(sys.modules) if name not in earlier)
    return Survey(
        episode.actions,
        _packages(recipe, env) if is_first else (),
        files,
        _description(type(env.unwrapped)),
        env.spec.max_episode_steps,
        episode.has_picture,
        needs_vision,
        idle_loss,
        trace,
        repeats=not env.spec.nondeterministic,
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


def _random_action(actions: Actions, chance: random.Random) -> EnvAction:
    if isinstance(actions, Choices):
        return actions.start + chance.randrange(actions.count)
    draw: Any = chance.randint if actions.whole else chance.uniform
    return tuple(
        draw(near - 1 if low is None else low, near + 1 if high is None else high)
        for near, (low, high) in zip(actions.idle, actions.bounds, strict=True)
    )


def _idle_loss(recipe: Recipe) -> float:
    """The worst loss in some idle episodes, rounded up to one digit so that no machine gets another."""
    worst, played = 0.0, 0
    for seed in _SEEDS:
        with contextlib.closing(GymEpisode(recipe, seed)) as episode:
            action = episode.actions.logged(episode.actions.idle)
            while episode.steps < _IDLE_STEPS and not episode.over:
                episode.step(action)
        worst = max(worst, -episode.total_reward * (1 if episode.over else episode.limit / episode.steps))
        played += episode.steps
        if played > _IDLE_STEPS / 2:
            break
    if not worst:
        return 0
    power = math.floor(math.log10(worst))
    return float(f"{math.ceil(round(worst / 10**power, 6))}e{power}")


def _own_files(modules: Iterable[str]) -> tuple[str, ...]:
    """The files of those modules that pip did not install, and that are not Python's or Longplay's."""
    libraries = game_files.libraries()
    files = (
        getattr(sys.modules[name], "__file__", None) for name in modules if name.split(".")[0] != "longplay"
    )
    paths = {Path(file).resolve() for file in files if isinstance(file, str) and Path(file).is_file()}
    own = (path for path in paths if not any(map(path.is_relative_to, libraries)))
    return tuple(map(str, sorted(own, key=lambda path: (len(path.parts), path))))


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


def _main(folder: Path, number: str) -> None:
    recipe = msgspec.json.decode((folder / "recipe").read_bytes(), type=Recipe)
    answer: Survey | str
    try:
        answer = try_out(recipe, is_first=number == "1")
    except UsageError as error:
        answer = str(error)
    except Exception as error:  # noqa: BLE001 - The environment's own code.
        cause = error if isinstance(error, StepError) else cause_of(error)
        remedy = "Correct it, or check the game options."
        if "drawn" in str(cause):
            remedy = "Install what it needs, or play with --game-option render_mode=none."
        answer = f"{recipe.id} failed a trial. {cause} {remedy}"
    (folder / number).write_bytes(msgspec.json.encode(answer))


if __name__ == "__main__":
    _main(Path(sys.argv[1]), sys.argv[2])
