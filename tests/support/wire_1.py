"""Requests for each provider, and the hash of each one's body. It uses only what the first release had.

Run with that release on the path, it prints `tests/unit/producers/models/wire_1.json`.
`wire_2.json` beside it holds `hashes(wire=2)`, from the release that brought that format.
"""

import hashlib
import json

from longplay.producers.models.registry import provider_for
from longplay.schemas.base import Blob, Picture
from longplay.schemas.model import Call, ModelSettings, Native
from longplay.schemas.request import AssistantMessage, OfferedTool, Request, ResultMessage, UserMessage

PNG = b"\x89PNG, or near enough"
PICTURE = Picture(Blob(hashlib.sha256(PNG).hexdigest(), len(PNG)), "image/png", 8, 8)
TOOLS = (OfferedTool("move", "Moves.", {"type": "object", "properties": {"to": {"enum": ["east", "west"]}}}),)
SIGNED = {"extra_content": {"google": {"thought_signature": "signed"}}}
DETAIL = {"type": "reasoning.text", "text": "Hm.", "signature": "signed", "index": 0}

# For each model: its reasoning, and the fields of its text and of its call.
RESPONSES = {"type": "reasoning", "id": "rs_1", "summary": []}, {"id": "msg_1"}, {"id": "fc_1"}
MESSAGES = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}, {}, {"caller": {"type": "direct"}}
MODELS = {
    "openai:gpt-5.5": RESPONSES,
    "decisions:gpt-6-luna": RESPONSES,
    "anthropic:claude-sonnet-5-5": MESSAGES,
    "anthropic:claude-opus-5-5": MESSAGES,
    "anthropic:claude-haiku-4-5": MESSAGES,
    "openrouter:anthropic/claude-sonnet-4.5": ({"reasoning_details": [DETAIL]}, {}, {}),
    "openrouter:deepseek/deepseek-v4-pro": ({"reasoning": "Hm."}, {}, {}),
    "chat:deepseek-v4-pro": ({"reasoning_content": "Hm."}, {}, {}),
    "chat:gemini-3-pro": ({"reasoning": "Hm."}, {}, SIGNED),
    "chat:mistral-large-latest": ({"reasoning_content": "Hm."}, {}, {}),
    "ollama:qwen3": ({"reasoning": "Hm."}, {}, {}),
}
SETTINGS = {
    "plain": {},
    "no thinking": {"reasoning_effort": "none", "vision": False},
    "tuned": {"reasoning_effort": "high", "temperature": 0, "max_output_tokens": 4000},
    "extra": {"extra_body": {"thinking": {"type": "enabled"}, "stream": False, "stream_options": {}}},
}


def exchange(call_id, native=None, text="East.", rebased=False):
    call = Call(call_id, "move", '{"to": "east"}')
    return (
        AssistantMessage(text, (call,), native, rebased),
        ResultMessage(call_id, "move", "Moved.", (PICTURE,)),
    )


def history(model):
    thought, text, call = MODELS[model]
    slots = [{"thought": thought}, {"text": text, "span": [0, 5]}, {"call": call}]
    native = Native(model, json.dumps(slots))
    return (
        UserMessage("The guide.", (PICTURE,)),
        *exchange("functions.move:0", Native("chat:other", native.json)),
        *exchange("call_1", native, rebased=True),
        UserMessage("Turn 2."),
        *exchange("found_2_0", Native(model, json.dumps([*slots[:2], slots[0]])), "<think>Hm.</think>"),
        *exchange("call_3", native),
    )


def hashes(**fields):
    """`fields` are those of each request that the first release lacked, such as `wire`."""
    found = {}
    for model in MODELS:
        requests = [Request("Play.", TOOLS, history(model), "run", pinned=1, **fields)]
        if not model.startswith("decisions"):
            for search in (False, True):
                requests.append(Request("Play.", (), history(model), "run", search=search, **fields))
        for label, settings in SETTINGS.items():
            provider = provider_for(ModelSettings(model, **settings))
            bodies = [provider.render(request, {PICTURE.blob.sha256: PNG}) for request in requests]
            found[f"{model}, {label}"] = hashlib.sha256(json.dumps(bodies).encode()).hexdigest()[:16]
    return found


if __name__ == "__main__":
    print(json.dumps(hashes(), indent=2))
