"""A run's definition, made from its settings. What can be refused is refused here, with nothing stored."""

import functools
import io
import logging
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from longplay.broker.blobs import name_of
from longplay.ops.config.secrets import secret_variables
from longplay.ops.config.settings import ModelChoice, Settings
from longplay.ops.outside import checks
from longplay.ops.run import model_limits, odds_file, views
from longplay.producers import anchors, milestones, phrases
from longplay.producers.agent import context_budget, prompts, text_only
from longplay.producers.agent.memory import memory_tools
from longplay.producers.agent.person import Person
from longplay.producers.game import Game
from longplay.producers.models import baseline, prices, registry
from longplay.producers.models.provider import Provider
from longplay.projections import benchmark
from longplay.projections.context import RENDERER
from longplay.projections.formatting import no_cap
from longplay.schemas import rule_precedence
from longplay.schemas.base import Picture
from longplay.schemas.errors import UsageError, unknown
from longplay.schemas.events import Prompt, RunStarted
from longplay.schemas.game import GameSpec, Scenario, Seed
from longplay.schemas.model import ModelSettings, without_folders
from longplay.schemas.rules import AssistRules, Rules

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def provider_for(
    model: ModelSettings, spec: GameSpec, game: Game | None, seed: Seed | None = None
) -> Provider:
    """What answers a player's requests: a baseline, a person or a model's provider."""
    if model.provider == "baseline":
        return baseline.Baseline(model.name, baseline.player_for(model, spec, game, seed))
    return Person(model.name, spec) if model.provider == "person" else registry.provider_for(model)


def check_player(model: ModelSettings, spec: GameSpec, game: Game | None) -> None:
    """Raises UsageError if the player lacks what it needs on this machine, such as a key."""
    if model.is_agent:
        checks.check_agent(model)
    elif model.provider != "rerun":  # Its run carries all that it needs.
        provider_for(model, spec, game).check()


def wording(spec: GameSpec) -> str:
    """A hash of all that Longplay's code can say to the player: here, and on the host that gave `spec`."""
    return benchmark.digest([RENDERER, phrases.digest(phrases.AGENT), spec.wording])


def plan(
    settings: Settings,
    spec: GameSpec,
    game: Game | None,
    prompt: Prompt,
    host: str | None,
    playbook: str = "",
    parent: RunStarted | None = None,
) -> tuple[RunStarted, list[bytes]]:
    """A run's first event, and the blobs that it names. `game` is None if only the remote `host` has it."""
    scenario = _scenario(settings, spec)
    if game:
        milestones.check_stats(game, scenario)
    seed = _seed(settings, spec, scenario, game)
    rules = rule_precedence.rules_for(spec, scenario, settings.model, settings.rules)
    images = [_guide_image(Path(path)) for path in settings.guide_images]
    checks.check_roles(settings.model, settings.fallback)
    _check_rerun(settings)
    for player in filter(None, (settings.model, settings.fallback)):
        views.check_player(player, spec, rules.assists.view)
    spec = views.as_played(spec, rules.assists)
    model = _model(settings.model, rules, spec, game)
    _check_images([picture for picture, _ in images], model, settings.fallback)
    start = RunStarted(
        longplay=version("longplay"),
        renderer=RENDERER,
        game=spec,
        scenario=anchors.for_run(spec, scenario, rules, parent),
        seed=seed,
        model=model,
        prompt=prompt,
        rules=rules,
        opening=prompts.opening(spec, scenario, rules),
        memory_tools=tuple(tool.spec() for tool in memory_tools(rules)),
        opening_pictures=parent.opening_pictures if parent else tuple(picture for picture, _ in images),
        fallback=_model(settings.fallback, rules, spec, game) if settings.fallback else None,
        assists=_assists(settings, spec, rules.assists),
        host=host,
        playbook=playbook,
        script=settings.script,
        wording=wording(spec),
        odds=parent.odds if parent else odds_file.for_run(settings.odds, spec, scenario, rules),
    )
    start = replace(start, text_only=text_only.of(start))
    context_budget.check_budget(start)
    _refuse_secrets(start)
    return start, [data for _, data in images]


async def fitted(settings: Settings, spec: GameSpec) -> Settings:
    """The settings that `plan` needs: with what the servers of the models say of them."""
    rules = rule_precedence.rules_for(spec, _scenario(settings, spec), settings.model, settings.rules)
    return await model_limits.fit(settings, rules.context.context_tokens)


def _check_rerun(settings: Settings) -> None:
    if settings.fallback and "rerun" in (settings.model.provider, settings.fallback.provider):
        raise UsageError("The player rerun:RUN neither has a fallback nor is one. Remove --fallback.")
    if settings.model.provider == "rerun" and not settings.script:
        name = without_folders(settings.model.name)
        raise UsageError(
            f"{name} plays only a whole run of its own, with `longplay run GAME --model {name}`. "
            "Choose another player here."
        )


def _scenario(settings: Settings, spec: GameSpec) -> Scenario:
    scenarios = {scenario.name: scenario for scenario in spec.scenarios}
    if (scenario := scenarios.get(settings.scenario or spec.scenarios[0].name)) is None:
        raise unknown(f"{spec.name} scenario", settings.scenario or "", scenarios)
    return scenario


def _seed(settings: Settings, spec: GameSpec, scenario: Scenario, game: Game | None) -> Seed | None:
    if settings.seed is not None and not spec.seeded:
        raise UsageError(f"{spec.title} cannot be seeded. Remove the seed.")
    seed = scenario.seed if settings.seed is None else settings.seed
    if game and seed is not None:
        game.check_seed(seed)
    return seed


def _assists(settings: Settings, spec: GameSpec, rules: AssistRules) -> tuple[str, ...]:
    """The help that the player gets, in words for the scorecard."""
    plays_by_hand = settings.model.provider == "person" and spec.clock  # And so without the game's tools.
    others = {
        "the user's guide images": settings.guide_images,
        "a fallback model": settings.fallback,
        "plan mode": rules.plan_mode,
        **{f"the reflex {name}": rules.reflexes for name in spec.reflexes},
        "a playbook": rules.playbook_chars,
        "research after a loss": rules.research,
    }
    of_game = () if plays_by_hand else views.assists_in(spec, rules.view)
    return (*of_game, *(words for words, is_on in others.items() if is_on))


def _model(choice: ModelChoice, rules: Rules, spec: GameSpec, game: Game | None) -> ModelSettings:
    """The model as the log stores it. Raises if it cannot play this game by these rules."""
    model = priced(choice)
    check_player(model, spec, game)
    if model.is_agent:
        checks.check_rules(rules)
    else:
        registry.check_tools(model, spec.tools)
    if model.is_model and not (model.writes or model.is_agent):
        for name in ("plan_mode", "playbook_chars", "interview"):
            if getattr(rules, name):
                raise UsageError(f"{model.name} writes no text, so {name} means nothing. Remove it.")
    if rules.assists.research and model.writes and not registry.can_search(model):
        raise UsageError(
            f"{model.name} has no web search. Use openai:, anthropic: or openrouter:, or remove research."
        )
    require_price(model, rules.run.max_cost)
    return model


def priced(choice: ModelChoice) -> ModelSettings:
    """The model with the price that was given, or else the listed one."""
    model = ModelSettings(**{key: value for key, value in asdict(choice).items() if key != "price"})
    if choice.price:
        return replace(model, prices=prices.parse(choice.price))
    return replace(model, prices=model.prices or prices.lookup(model.metered or model))


def can_be_capped(model: ModelSettings) -> bool:
    """Whether it will be known what a model's requests cost."""
    return not model.is_model or bool(model.prices) or prices.sends_bills(model.metered or model)


def require_price(model: ModelSettings, max_cost: float | None) -> None:
    if max_cost and not can_be_capped(model):
        if model.is_agent and not model.metered:
            raise UsageError(
                f"A cost cap needs the meter, since Longplay does not see what {model.label} spends. "
                "Name its model as PROVIDER:NAME (--agent-model, if Longplay starts it), "
                "or give --price 0,0 if it costs nothing."
            )
        raise UsageError(
            f"--max-cost needs a price, and none is known for {(model.metered or model).name}. "
            "Start the run with --price IN,OUT, in USD for a million tokens."
        )


def warn_of_cautions(spec: GameSpec) -> None:
    """Logs what the game's host says that its user must know before play."""
    for caution in spec.cautions:
        _warn_once(f"{spec.name}: {caution}")


@functools.cache
def _warn_once(words: str) -> None:
    """A series defines many runs of one game."""
    logging.getLogger("longplay").warning("%s", words)


def warn_of_no_cap(what: str, starts: Iterable[RunStarted]) -> None:
    """Logs a warning that a run or a series has no cap, unless all its models are free or unmetered."""
    models = (model for start in starts for model in start.models if model.metered or not model.is_agent)
    if warning := no_cap(what, models):
        logging.getLogger("longplay").warning("%s", warning)


def _check_images(pictures: list[Picture], model: ModelSettings, fallback: ModelSettings | None) -> None:
    if pictures and not model.vision:
        raise UsageError("A model without vision cannot see guide images. Remove them, or --no-vision.")
    has_gif = any(picture.media_type == "image/gif" for picture in pictures)
    for one in filter(None, (model, fallback)):
        if has_gif and one.vision and not registry.class_of(one).reads_gifs:
            raise UsageError(f"{one.name} cannot read a GIF. Save the guide images as PNG or JPEG.")


def _guide_image(path: Path) -> tuple[Picture, bytes]:
    from PIL import Image  # It is slow to import, and few runs have guide images.

    try:
        data = path.read_bytes()
        with Image.open(io.BytesIO(data)) as image:
            image.load()
            picture = Picture(name_of(data), image.get_format_mimetype() or "", image.width, image.height)
    except (OSError, Image.DecompressionBombError) as error:
        raise UsageError(
            f"Cannot use the guide image {path}: {error}. Give a PNG, JPEG, GIF or WebP file."
        ) from None
    if picture.media_type not in _IMAGE_TYPES or max(image.size) > 2000 or len(data) > 3.5 * 2**20:
        raise UsageError(
            f"Not every provider takes the guide image {path}. "
            "Save it as PNG or JPEG, at most 2000 pixels a side and 3.5 MB."
        )
    return picture, data


def _refuse_secrets(start: RunStarted) -> None:
    stored = msgspec.json.encode([start.model, start.fallback, start.prompt, start.game.files]).decode()
    for name, value in secret_variables(shortest=16).items():
        if value in stored:
            raise UsageError(
                f"The settings, the prompt or the game's files hold the value of {name}, "
                "and would be logged. Remove it."
            )
