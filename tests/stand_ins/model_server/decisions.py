"""OpenAI's Decisions API. Requests and responses are both checked against the SDK's own types."""

import json

from stand_ins.model_server import responses
from stand_ins.model_server.prompt import Prompt, RejectedError, arguments_text, require, sdk_type

MODEL = "gpt-6-luna"
error, overflow = responses.error, responses.overflow


def read(body, reasoned):
    sdk_type("openai.types", "DecisionCreateParams", body)
    if body["model"] != MODEL:
        raise RejectedError(f"only {MODEL} is supported", 404, "model_not_found")
    require(1 <= len(body["questions"]) <= 400, "ask 1 to 400 questions")
    prompt = Prompt(body["model"])
    prompt.explicit = body.get("prompt_cache_options", {}).get("mode") == "explicit"
    prompt.questions = body["questions"]
    prompt.add("cache key", body.get("prompt_cache_key", ""), 0)
    for message in body["input"]:
        _message(prompt, message)
    for question in body["questions"]:
        require(question["type"] == "choice", "the stand-in answers only choices")
        values = [json.dumps(choice["value"]) for choice in question["choices"]]
        require(2 <= len(set(values)) == len(values) <= 255, "give 2 to 255 unique choices")
        prompt.add("question", json.dumps(question))
    return prompt


def _message(prompt, message):
    role, content = message["role"].replace("developer", "system"), message["content"]
    require(content, "a message has no content")
    prompt.recent = []
    for part in [{"type": "input_text", "text": content}] if isinstance(content, str) else content:
        if part["type"] == "input_image":
            prompt.image_url(part["image_url"])
        else:
            prompt.text(role, part["text"])
        if "prompt_cache_breakpoint" in part:
            prompt.marks.append(len(prompt.prefixes) - 1)


def write(say, prompt, usage, serial, reasoned):
    from openai.types import Decision

    chosen = json.loads(arguments_text(say.calls[0][1])) if say.calls else {}
    body = {
        "model": prompt.model,
        "answers": [_answer(question, chosen) for question in prompt.questions],
        "usage": {
            "input_tokens": usage.prompt,
            "input_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.prompt + usage.output,
        },
    }
    Decision.model_validate(body)
    return body


def _answer(question, chosen):
    name, values = question["name"], [choice["value"] for choice in question["choices"]]
    if (choice := chosen.get(name.partition(".")[2])) is None:
        return {"type": "refusal", "name": name}
    odds = [{"value": v, "probability": 0.9 if v == choice else 0.1 / (len(values) - 1)} for v in values]
    return {"type": "choice", "name": name, "choice": choice, "confidence": 0.9, "probabilities": odds}
