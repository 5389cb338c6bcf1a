"""The doctor's check of a model: a trial, and its findings. Each that is not `ok` names its fix."""

import functools
import re
from pathlib import Path

from msgspec.structs import asdict

from longplay.ops.config.secrets import secret_variables
from longplay.ops.config.settings import ModelChoice, Settings
from longplay.ops.doctor import trial
from longplay.ops.doctor.machine import Check, sandbox_check
from longplay.ops.outside import checks as agent_checks
from longplay.ops.outside.program import command
from longplay.ops.run import define, model_limits
from longplay.producers.models import failures, prices, registry, windows
from longplay.producers.models.provider import ProviderError
from longplay.schemas import tomlfile
from longplay.schemas.errors import UsageError
from longplay.schemas.model import ModelSettings, Reply
from longplay.schemas.rules import Rules
from longplay.schemas.text import one_line

_REQUEST_SECONDS = 120
_SHOW_TOOLS = "Start the server with a chat template that shows tools (for llama.cpp, with --jinja)."
_SHOW_PICTURES = "Use --no-vision, or a model and a server with vision (for llama.cpp, through chat:NAME)."


async def examine(settings: Settings) -> list[Check]:
    """The checks of the model, then those of any fallback. Raises UsageError for an unknown provider."""
    rules = tomlfile.convert(settings.rules, Rules, "Settings")
    agent_checks.check_roles(settings.model, settings.fallback)
    if settings.model.is_agent:
        return await _examine_agent(settings, rules)
    checks = await _examine(settings, "model", settings.model, rules)
    if settings.fallback:
        spare = await _examine(settings, "fallback", settings.fallback, rules)
        checks += [Check(f"fallback {check.name}", check.state, check.detail) for check in spare]
    return checks


async def _examine_agent(settings: Settings, rules: Rules) -> list[Check]:
    """The checks of an agent program, which is not started, and of the model behind its meter."""
    agent = define.priced(settings.model)
    try:
        program = command.resolved(agent, Path(settings.origin).absolute(), {}).words[0]
        agent_checks.check_agent(agent)
        agent_checks.check_rules(rules)
    except UsageError as error:
        return [Check("agent", "missing", str(error)), sandbox_check()]
    checks = [Check("agent", "ok", f"It would start {program}. Try it with --max-turns 1."), sandbox_check()]
    if agent.metered:
        of_model = await _examine(settings, "model", ModelChoice(**asdict(agent.metered)), rules)
        return [*checks, *(check for check in of_model if check.name != "window")]  # The agent minds that.
    if agent.is_free:
        return [*checks, Check("meter", "ok", "None is needed: its price says that it costs nothing.")]
    words = "None, so tokens and cost are unknown, and no cap can be kept. Add --agent-model PROVIDER:NAME."
    return [*checks, Check("meter", "missing" if rules.run.max_cost else "note", words)]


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
        return _no_reply(str(error))
    provider = registry.provider_for(model)
    try:
        played = await trial.play(provider, model, rules.retry.request_timeout or _REQUEST_SECONDS)
    finally:
        await provider.close()
    replies = [one.reply for one in (played.first, played.second) if isinstance(one, trial.Answer)]
    if isinstance(played.first, ProviderError):
        checks = _no_reply(str(played.first))
    else:
        checks = [_key(model), tool_calls(played.first, rules)]
        checks += [*second_request(model, played), usage(replies)]
    found = await windows.find(model, ask=bool(replies))
    return [*checks, price(model, replies, rules.run.max_cost), window(model, found, rules)]


def _key(model: ModelSettings) -> Check:
    """The line for a key that the provider took."""
    service = registry.PROVIDERS.get(model.provider)
    variable = model.api_key_env or (service.key_variable if service else None)
    return Check(
        "key", "ok", f"{variable} is accepted." if variable else "Longplay needs none for this model."
    )


def _not_a_model(choice: ModelChoice) -> Check:
    if choice.provider == "baseline" and choice.model not in ("idle", "script"):
        words = f"{choice.name} works only in a game that has that player. Most have `script`."
        return Check("player", "note", words)
    return Check("player", "ok", f"{choice.name} is not a model: it needs no key, and costs nothing.")


def _no_reply(message: str) -> list[Check]:
    """The lines for a model that gave no reply at all."""
    is_about_key = re.search(r"(\b|_)key(\b|_)", message, re.IGNORECASE)
    rest = (Check(name, "note", "Not tried: no reply came.") for name in ("tool calls", "pictures", "usage"))
    return [Check("key" if is_about_key else "request", "missing", message), *rest]


def tool_calls(first: trial.Answer, rules: Rules) -> Check:
    """Whether the first reply shows that the model can call tools."""
    reply, line = first.reply, functools.partial(Check, "tool calls")
    if reply.status == "cut_off":
        fix = "Raise --max-output-tokens, or lower --reasoning-effort."
        return line("missing", f"The reply reached the output limit. {fix}")
    if reply.status != "ok":
        return line("missing", f"The reply was {reply.status}. {reply.detail}")
    if reply.usage and reply.usage.prompt < trial.FEWEST_TOKENS_WITH_TOOLS:
        dropped = f"The server counted {reply.usage.prompt} tokens in the request, too few to hold the tools."
        return line("note" if reply.calls else "missing", f"{dropped} {_SHOW_TOOLS}")
    if not reply.calls:
        fix = "Choose a model that was trained on tools, and check that its server passes them on."
        return line("missing", f"The model made none, and wrote {_quoted(reply)}. {fix}")
    if not any(call.name in (trial.LOOK.name, trial.REPORT.name) for call in reply.calls):
        called = one_line(reply.calls[0].name, 60)
        return line("missing", f"The model called {called}, which is not on offer. {_SHOW_TOOLS}")
    if not first.recovered:
        return line("ok", "The model makes them.")
    if not rules.turn.recover_calls:
        return line("missing", "The model does not write them as calls. Turn recover_calls on.")
    fix = "For proper calls, start the server with the tool parser for this model."
    return line("note", f"They work only as text that Longplay recovers. {fix}")


def second_request(model: ModelSettings, played: trial.Trial) -> list[Check]:
    """Whether the model got the flag: as a picture, or else as the text of a tool's result."""
    if model.vision:
        return [_seen("pictures", played, _SHOW_PICTURES)]
    results = _seen("tool results", played, "Check that the server's chat template shows tool results.")
    return [results, Check("pictures", "note", "None are sent: this model plays from text alone.")]


def _seen(name: str, played: trial.Trial, fix: str) -> Check:
    if played.second is None:
        return Check(name, "note", "Not tried: the first reply could not be played.")
    if isinstance(played.second, ProviderError):
        words = f"The request with the test flag failed. {played.second}"
        has_fix = played.second.timed_out or "--no-vision" in words
        return Check(name, "missing", words if has_fix else f"{words} {fix}")
    reply, shown = played.second.reply, ", ".join(played.colours)
    if reply.status != "ok":
        return Check(name, "missing", f"The reply to the test flag was {reply.status}. {reply.detail}")
    if trial.colours_in(reply) == played.colours:
        return Check(name, "ok", f"The model named the colours of a test flag: {shown}.")
    return Check(name, "missing", f"The test flag was {shown}, but the model said {_quoted(reply)}. {fix}")


def usage(replies: list[Reply]) -> Check:
    """Whether the replies came with token counts."""
    counts = [reply.usage for reply in replies if reply.usage]
    if len(counts) < len(replies):
        words = "No token counts came, so sizes are estimated, and a price gives no cost."
        return Check("usage", "note", f"{words} Have the server or client report usage.")
    prompt, output = sum(one.prompt for one in counts), sum(one.output for one in counts)
    return Check("usage", "ok", f"It is reported. This check took {prompt:,} tokens in and {output:,} out.")


def price(model: ModelSettings, replies: list[Reply], max_cost: float | None) -> Check:
    """Whether a run's cost will be known."""
    bills = [reply.billed_usd for reply in replies if reply.billed_usd is not None]
    if replies and len(bills) == len(replies):
        return Check("price", "ok", f"Each reply reports its cost. This check cost ${sum(bills):.4f}.")
    if model.prices:
        rates = model.prices.tiers[0]
        words = f"${rates.input:g} in and ${rates.output:g} out for a million tokens ({model.prices.source})."
        return Check("price", "ok", words)
    fix = "Give --price IN,OUT, in USD for a million tokens, or 0,0 for a free model."
    if model.provider == "command" or (prices.sends_bills(model) and not replies):
        fix += " A reply that reports its cost will also do."
    return Check("price", "missing" if max_cost else "note", f"Unknown, so --max-cost cannot be kept. {fix}")


def window(model: ModelSettings, found: windows.ContextWindow | None, rules: Rules) -> Check:
    """Whether the model's window holds the largest request and its reply."""
    needed = rules.context.context_tokens + model.longest_reply
    if found and model.window and model.window > found.tokens:
        words = f"The settings give {model.window:,} tokens, but {found.source} says {found.tokens:,}."
        return Check("window", "missing", f"{words} Lower `window`.")
    if model.window:
        if not (found and found.tokens == model.window):
            found = windows.ContextWindow(model.window, "the settings")
        needed = min(needed, max(model.window, model.longest_reply + 1))  # The run keeps within it.
    if found is None:
        words = f"Unknown. A run may need {needed:,} tokens. If the model has fewer, lower --context-tokens."
        return Check("window", "note", words)
    known = f"{found.tokens:,} tokens, from {found.source}."
    if needed <= found.tokens:
        return Check("window", "ok", known)
    reply = min(model.longest_reply, found.tokens // 4)
    fix = f"Use --context-tokens {found.tokens - reply} --max-output-tokens {reply}, or a larger window."
    if model.longest_reply >= found.tokens:
        return Check("window", "missing", f"{known} A reply of {model.longest_reply:,} would fill it. {fix}")
    return Check("window", "note", f"{known} A run may need {needed:,}. {fix}")


def _quoted(reply: Reply) -> str:
    said = " ".join([reply.text, *(f"{call.name}({call.arguments})" for call in reply.calls)])
    secrets = list(secret_variables(shortest=8).values())
    return f"`{one_line(failures.redact(said, secrets), 120)}`"
