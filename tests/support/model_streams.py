"""Models and events that the tests of streams share."""

from stand_ins.model_server import Say
from stand_ins.model_server.streams import event
from support.model_offline import assembled, reply_to

CHAT, CLAUDE, OPENAI, ROUTED = "chat:m", "anthropic:claude", "openai:gpt", "openrouter:anthropic/claude"
FULL = Say(
    "Café 🚀 is\u2028east.", [("move", {"x": 1, "y": 22}), ("look", {})], reasoning="Let me see.\nEast."
)


def delta(finish=None, **fields):
    return event({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


def chat_reply(*events, model=CHAT):
    return reply_to(model, assembled(model, [*events, delta("stop"), event("[DONE]")]))
