"""The types of thinking that each Claude model takes. One that is not listed takes all."""

from stand_ins.model_server.prompt import require, sdk_type

# The first type is what the model does when the request names none.
TYPES = {
    "claude-haiku-4-5": "disabled enabled",
    "claude-haiku-4-5-20251001": "disabled enabled",
    "claude-opus-4-5": "disabled enabled",
    "claude-sonnet-4-6": "disabled enabled adaptive",
    "claude-opus-4-8": "disabled adaptive",
    "claude-sonnet-5": "adaptive disabled",
    "claude-opus-5": "adaptive disabled",
    "claude-haiku-5-5": "adaptive disabled",
    "claude-sonnet-5-5": "adaptive between_tools",
    "claude-opus-5-5": "adaptive",
    "claude-sonnet-5-6": "adaptive",
    "claude-opus-5-6": "adaptive",
    "claude-fable-5": "adaptive",
    "claude-fable-5-1": "adaptive",
    "claude-mythos-5-2": "adaptive",
}


def shown(body):
    """What becomes of the model's thinking: "summarized", "omitted", or None if it does not think."""
    if (thinking := body.get("thinking", {})) != {}:
        sdk_type("anthropic.types", "ThinkingConfigParam", thinking)
    if thinking.get("type") == "enabled":
        require(1024 <= thinking["budget_tokens"] < body["max_tokens"], "budget_tokens is out of range")
    if body["model"] not in TYPES:
        return "summarized"
    types = TYPES[body["model"]].split()
    kind = thinking.get("type", types[0])
    require(kind in types, f'"thinking.type.{kind}" is not supported for this model')
    if kind in ("disabled", "between_tools"):
        return None
    return thinking.get("display", "summarized" if "enabled" in types else "omitted")
