"""The doctor's check of a model: its steps, in order."""

from longplay.ops.config.settings import ModelChoice, Settings
from longplay.ops.doctor import findings, trial
from longplay.ops.doctor.machine import Check
from longplay.ops.run import define, model_limits
from longplay.producers.models import registry, windows
from longplay.producers.models.provider import ProviderError
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings
from longplay.schemas.rules import Rules

_REQUEST_SECONDS = 120


async def examine(settings: Settings) -> list[Check]:
    """The checks of the model, then those of any fallback. Raises UsageError for an unknown provider."""
    rules = tomlfile.convert(settings.rules, Rules, "Settings")
    checks = await _examine(settings, "model", settings.model, rules)
    if settings.fallback:
        spare = await _examine(settings, "fallback", settings.fallback, rules)
        checks += [Check(f"fallback {check.name}", check.state, check.detail) for check in spare]
    return checks


async def _examine(settings: Settings, table: str, choice: ModelChoice, rules: Rules) -> list[Check]:
    if not choice.is_model:
        return [_not_a_model(choice)]
    provider = registry.provider_for(choice)
    define.priced(choice)  # A price that cannot be read is a mistake in the command, and no finding.
    try:
        provider.check()
        fitted = await model_limits.fit_one(settings, table, choice, rules.context.context_tokens)
        model = define.priced(fitted)
    except UsageError as error:
        return [findings.refusal(str(error)), *findings.not_tried()]
    provider = registry.provider_for(model)
    try:
        played = await trial.play(provider, model, rules.retry.request_timeout or _REQUEST_SECONDS)
    finally:
        await provider.close()
    replies = [one.reply for one in (played.first, played.second) if isinstance(one, trial.Answer)]
    if isinstance(played.first, ProviderError):
        checks = [findings.refusal(str(played.first)), *findings.not_tried()]
    else:
        checks = [findings.key(_key_variable(model)), findings.tool_calls(played.first, rules)]
        checks += [*findings.second_request(model, played), findings.usage(replies)]
    window = await windows.find(model, ask=bool(replies))
    return [
        *checks,
        findings.price(model, replies, rules.run.max_cost),
        findings.window(model, window, rules),
    ]


def _key_variable(model: ModelSettings) -> str | None:
    service = registry.PROVIDERS.get(model.provider)
    return model.api_key_env or (service.key_variable if service else None)


def _not_a_model(choice: ModelChoice) -> Check:
    if choice.provider == "baseline" and choice.model not in ("idle", "script"):
        words = f"{choice.name} works only in a game that has that player. Most have `script`."
        return Check("player", "note", words)
    return Check("player", "ok", f"{choice.name} is not a model: it needs no key, and costs nothing.")
